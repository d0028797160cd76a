"""The alert-ros command. A verb imports what it needs only when it runs, so --help is quick."""

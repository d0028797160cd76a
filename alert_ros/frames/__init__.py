"""Camera payloads to pixels, and folders, videos, tables and bags as one stream of frames."""

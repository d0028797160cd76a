"""What every other folder needs: errors, units of time, array types and files."""

"""Folders, videos, bags, tables and masks as streams of frames. No robot loads this or below."""

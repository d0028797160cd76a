"""Running the segmenter whose failures are to be predicted."""

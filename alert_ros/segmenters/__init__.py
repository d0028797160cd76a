"""Running the segmenter whose failures are to be predicted."""

MEASURES = {
    "pixel": "pixel accuracy",
    "balanced": "balanced pixel accuracy",
    "class-mean": "class-mean accuracy",
    "iou": "mean IoU",
}

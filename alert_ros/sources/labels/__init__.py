"""True masks, in the forms in which labelling tools and simulators write them."""

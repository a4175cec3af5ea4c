"""The outlines of brain regions, and the script that traced them."""

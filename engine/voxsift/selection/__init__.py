"""From criteria to images, masks, objects and surfaces."""

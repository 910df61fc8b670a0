"""What any numerical code needs. It knows nothing of MDPs."""

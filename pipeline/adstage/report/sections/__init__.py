"""What each section of the study report shows."""

"""What is on disk: settings, participants, scans and ready-made tables."""

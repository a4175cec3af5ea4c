"""Amyloid PET, from the scanner's file to SUVR and Centiloids."""

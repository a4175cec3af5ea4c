"""A seeded synthetic study, in the formats of a real one."""

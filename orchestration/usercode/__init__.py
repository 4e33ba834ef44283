"""Users' files: what they depend on, how they travel, and how they are loaded."""

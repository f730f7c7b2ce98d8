"""Results that depend on how parameters compare, or on the closed ends of ranges."""

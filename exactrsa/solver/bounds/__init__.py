"""Signs by numerical enclosure: balls, Taylor models and bounded series."""

"""Signs by algebra: closed forms, constraints and termwise comparison."""

"""Text, LaTeX and HTML output."""

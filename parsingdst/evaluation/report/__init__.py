"""Human-readable scores: terminal tables and an HTML page."""

"""Who may use the API and the pages."""

"""Fits the files in deploy/ to a site, and tries whether the site's peers answer."""

"""Forges on a server. `Rest` is what GitHub and Gitea do alike; each adapter adds where they differ."""

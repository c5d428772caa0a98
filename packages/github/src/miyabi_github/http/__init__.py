"""The HTTP that GitHub and Gitea have in common."""

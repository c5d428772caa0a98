"""Judge a change in the user's own repository, which is read and never altered."""

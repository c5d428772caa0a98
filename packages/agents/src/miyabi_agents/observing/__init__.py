"""Read from the forge what the lifecycle decides on. Nothing here writes."""

"""An inventory of a Node-RED export."""

"""Train the network: its source, its windows, and its adaptation to a person."""

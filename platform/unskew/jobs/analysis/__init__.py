"""What an audit's figures come to: rankings, warnings and contrasts."""

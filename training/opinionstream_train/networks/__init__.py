"""The encoder, and the two networks that read its hidden states."""

"""What a model may call, and the checks that each call passes."""

"""One turn of a conversation: the prompt, the reply, and saving both."""

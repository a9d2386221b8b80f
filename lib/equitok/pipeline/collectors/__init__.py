"""What a pass can gather from the text: a survey, word counts, or rows to store."""

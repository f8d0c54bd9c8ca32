"""What Groq's tools print."""

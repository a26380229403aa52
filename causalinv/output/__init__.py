"""What results are shown and saved with: summaries, figures, progress bars and whole files."""

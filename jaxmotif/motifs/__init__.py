"""Weight matrices: discovering them, naming them, and training a bank of them to predict."""

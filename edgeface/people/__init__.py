"""From photos and clips to views of people, and the gallery that keeps them."""

"""A face recogniser for small devices that stays right in bad light."""

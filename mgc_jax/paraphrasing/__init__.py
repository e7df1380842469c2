"""Makes machine rewrites of human texts."""

"""Names that would be markup, a script or a formula if they were not escaped."""

HOSTILE = [
    '=HYPERLINK("x")<img src=x onerror=alert(1)>',
    "</svg></script><script>alert(2)</script> $x^$ [a](http://b.c) |[bold]d",
]

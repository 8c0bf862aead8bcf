"""JMESPath expressions and the keys that they give: the language of a feed file."""

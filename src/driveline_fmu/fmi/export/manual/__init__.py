"""The components' manual. One set of templates gives both the pages in docs/ and the page inside each FMU."""

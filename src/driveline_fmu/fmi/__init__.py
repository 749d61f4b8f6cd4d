"""FMI and SSP: our exports and packages, and anyone's under the master."""

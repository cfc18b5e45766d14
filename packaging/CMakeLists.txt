# What `make install` and the Debian package hold.

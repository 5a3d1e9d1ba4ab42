"""The runner that uses Ray Data, Ray Train and Ray Tune. Ray is imported only once there is work for it."""

"""A real OpenStack behind the cloud interface.

openstacksdk reads the configuration and keystoneauth signs in; every other call is a raw one,
since building the SDK's objects costs hundreds of times more than the request.
"""

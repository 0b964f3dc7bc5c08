name: marts
profile: marts

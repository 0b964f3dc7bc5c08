name: live
profile: live
flags:
  send_anonymous_usage_stats: false

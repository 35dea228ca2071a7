# What common servers, libraries and the kernel say when something is wrong, and what to do next.
# The first pattern that matches wins. Patterns ignore case.
systems:
  PostgreSQL: {names: 'postgres|pgbouncer|pgpool|timescale|^pg', ports: [5432, 6432]}
  MySQL: {names: 'mysql|mariadb|percona', ports: [3306]}
  Redis: {names: 'redis|valkey|keydb|dragonfly', ports: [6379], is_queue: true}
  MongoDB: {names: 'mongo', ports: [27017]}
  Kafka: {names: 'kafka|redpanda', ports: [9092], is_queue: true}
  RabbitMQ: {names: 'rabbit|amqp', ports: [5671, 5672], is_queue: true}
  NATS: {names: '\bnats\b', ports: [4222], is_queue: true}
  Memcached: {names: 'memcache', ports: [11211]}
  Elasticsearch: {names: 'elasticsearch|opensearch', ports: [9200]}
  etcd: {names: 'etcd|consul|zookeeper', ports: [2379, 2181, 8500]}

errors:
  - system: PostgreSQL
    meaning: credentials
    pattern: 'password authentication failed for user|no password supplied'
    next_step: "If the client's value is right, set it in PostgreSQL with `ALTER ROLE … PASSWORD …`."
  - system: PostgreSQL
    meaning: permission
    pattern: 'permission denied for (table|relation|schema|sequence|database|function|view)|must be owner of '
    next_step: 'List the privileges with `\dp` in psql, and GRANT the one that is missing.'
  - system: PostgreSQL
    meaning: permission
    pattern: 'no pg_hba\.conf entry for host'
    next_step: "Compare the client's address, user and sslmode with `SELECT * FROM pg_hba_file_rules`."
  - system: PostgreSQL
    meaning: connections
    pattern: 'too many connections for (role|database)'
    next_step: 'Compare `rolconnlimit` in pg_roles and `datconnlimit` in pg_database with pg_stat_activity; `ALTER ROLE … CONNECTION LIMIT` raises it.'
  - system: PostgreSQL
    meaning: connections
    pattern: 'too many clients already|remaining connection slots are reserved|no more connections allowed'
    setting: '^max_(connections|client_conn)$'
    next_step: 'See who holds them: `SELECT client_addr, application_name, count(*) FROM pg_stat_activity GROUP BY 1, 2`.'
  - system: PostgreSQL
    meaning: lock
    pattern: 'canceling statement due to lock timeout|could not obtain lock on|deadlock detected'
    next_step: 'Find the holder with `SELECT pid, pg_blocking_pids(pid), state, query FROM pg_stat_activity`, and end it with `pg_terminate_backend(pid)`.'
  - system: PostgreSQL
    meaning: slow
    pattern: 'canceling statement due to statement timeout'
    next_step: 'See what runs and waits: `SELECT pid, wait_event, pg_blocking_pids(pid), query FROM pg_stat_activity`; then EXPLAIN it.'
  - system: PostgreSQL
    meaning: read-only
    pattern: 'cannot execute [\w ()]+ in a read-only transaction'
    next_step: 'Run `SELECT pg_is_in_recovery()` and `SHOW default_transaction_read_only`. Writes must go to the primary.'
  - system: PostgreSQL
    meaning: full
    pattern: 'could not (extend|write to) file .*no space left on device'
    next_step: 'Expand its PersistentVolumeClaim, and look in pg_replication_slots for a slot that keeps WAL.'
  - system: PostgreSQL
    meaning: full
    pattern: 'reached maximum value of sequence'
    next_step: 'Widen the column and its sequence: `ALTER TABLE … TYPE bigint` and `ALTER SEQUENCE … AS bigint`.'
  - system: PostgreSQL
    meaning: schema
    pattern: '(column|relation) \S+ (of relation \S+ )?does not exist'
    next_step: 'Compare the schema (`\d` in psql) with the migrations of the running release, and run or revert the one that differs.'

  - system: MySQL
    meaning: permission
    pattern: "command denied to user|Access denied for user \\S+ to database"
    next_step: 'Run `SHOW GRANTS FOR` that user, and GRANT what is missing.'
  - system: MySQL
    meaning: credentials
    pattern: 'Access denied for user .*using password'
    next_step: "If the client's value is right, set it in MySQL with `ALTER USER … IDENTIFIED BY …`."
  - system: MySQL
    meaning: connections
    pattern: '\b(1040|08004)\b.{0,20}Too many connections|max_user_connections'
    setting: '^max[_-]connections$'
    next_step: 'See who holds them with `SHOW PROCESSLIST`, and compare with max_connections.'
  - system: MySQL
    meaning: lock
    pattern: 'Lock wait timeout exceeded|Deadlock found when trying to get lock'
    next_step: 'Find the holder with `SELECT * FROM sys.innodb_lock_waits`, and KILL it.'
  - system: MySQL
    meaning: read-only
    pattern: 'running with the --(super-)?read-only option'
    next_step: 'Run `SELECT @@read_only, @@super_read_only`. Writes must go to the primary.'
  - system: MySQL
    meaning: full
    pattern: "The table \\S+ is full"
    next_step: 'Expand its PersistentVolumeClaim, or free space with `PURGE BINARY LOGS`.'
  - system: MySQL
    meaning: schema
    pattern: "Unknown column \\S+ in |Table \\S+ doesn't exist"
    next_step: 'Compare the schema (`SHOW CREATE TABLE`) with the migrations of the running release.'

  - system: Redis
    meaning: credentials
    pattern: 'WRONGPASS|NOAUTH|invalid username-password pair'
    next_step: "Compare the client's value with the server's `requirepass` or ACL user."
  - system: Redis
    meaning: permission
    pattern: '\bNOPERM\b|has no permissions to (run|access)'
    next_step: 'Run `ACL LOG` and `ACL GETUSER`, and allow the command or key.'
  - system: Redis
    meaning: full
    pattern: "command not allowed when used memory > .?maxmemory"
    setting: '^maxmemory$'
    next_step: 'See what fills it with `INFO memory` and `redis-cli --bigkeys`. Raise maxmemory, or set a maxmemory-policy if keys may be evicted.'
  - system: Redis
    meaning: read-only
    pattern: 'MISCONF \w+ is configured to save|MISCONF Errors writing|is configured to save RDB snapshots'
    next_step: 'It cannot save to disk. Read its log, check the free space and permissions of its volume, and run BGSAVE.'
  - system: Redis
    meaning: read-only
    pattern: "can.{1,2}t write against a read only (replica|slave)"
    next_step: 'Run `INFO replication`. Send writes to the primary, or promote this one with `REPLICAOF NO ONE`.'
  - system: Redis
    meaning: read-only
    pattern: 'Not enough good (replicas|slaves) to write'
    next_step: 'Compare `INFO replication` with min-replicas-to-write, and bring the missing replicas back.'
  - system: Redis
    meaning: schema
    pattern: 'Operation against a key holding the wrong kind of value'
    next_step: 'Find the key with `MONITOR` and `TYPE`, and who wrote it. Rename it to keep its value.'
  - system: Redis
    meaning: connections
    pattern: 'max number of clients reached'
    setting: '^maxclients$'
    next_step: 'See who holds them with `CLIENT LIST`, and compare with maxclients.'
  - system: Redis
    meaning: lock
    pattern: 'is busy running a script'
    next_step: 'End the script with `SCRIPT KILL`.'

  - system: MongoDB
    meaning: credentials
    pattern: 'AuthenticationFailed|Mongo\w*Error: Authentication failed|command \w+ requires authentication'
    next_step: 'Check the user and its authSource with `db.getUsers()`.'
  - system: MongoDB
    meaning: permission
    pattern: 'not authorized on \S+ to execute command'
    next_step: 'Check its roles with `db.getUser()`, and add the missing one with `db.grantRolesToUser()`.'
  - system: MongoDB
    meaning: read-only
    pattern: 'NotWritablePrimary|ReplicaSetNoPrimary'
    next_step: 'Run `rs.status()`, and check that clients connect to the replica set and not to one member.'

  - system: Kafka
    meaning: credentials
    pattern: 'Sasl_?Authentication_?(Failed|Exception)'
    next_step: "Compare the client's SASL user and mechanism with the broker's."
  - system: Kafka
    meaning: permission
    pattern: '(Topic|Group|Cluster)_?Authorization_?(Failed|Exception)'
    next_step: 'List its ACLs with `kafka-acls.sh --list`.'
  - system: Kafka
    meaning: read-only
    pattern: 'Not_?Enough_?Replicas'
    next_step: 'Run `kafka-topics.sh --describe --under-min-isr-partitions`, and bring the missing brokers back.'
  - system: Kafka
    meaning: schema
    pattern: 'Unknown_?Topic_?Or_?Partition'
    next_step: "Compare the topic's name with `kafka-topics.sh --list`, and create it if it is missing."
  - system: Kafka
    meaning: size
    pattern: 'MESSAGE_TOO_LARGE|RecordTooLargeException'
    setting: 'message.max.bytes|max.(request.size|message.bytes)'
    next_step: "Compare the message with the topic's max.message.bytes and the producer's max.request.size."

  # These come from no particular kind of server.
  - meaning: size
    pattern: 'received message larger than max'
    setting: 'max.*(msg|message).*(size|length|bytes)'
    next_step: "Raise the receiver's gRPC limit on message size, or send less in one message."
  - meaning: certificate
    pattern: 'certificate has expired|CERT_HAS_EXPIRED|CertificateExpiredException'
    next_step: 'Read its dates with `openssl x509 -noout -dates`, renew it, and restart the pods that loaded the old one.'
  - meaning: certificate
    pattern: 'certificate signed by unknown authority|CERTIFICATE_VERIFY_FAILED|PKIX path building failed|certificate is valid for .*, not '
    next_step: "Compare its issuer and names (`openssl s_client -showcerts`) with the client's CA bundle and the host that it calls."
  - meaning: disk
    pattern: 'no space left on device|\bENOSPC\b|disk quota exceeded'
    next_step: 'Find the full volume with `df -h` and `df -i` in the pod, and free or expand it.'
  - meaning: exhausted
    pattern: "too many open files|\\bEMFILE\\b|cannot assign requested address|unable to create (new )?native thread|can't start new thread"
    next_step: 'Look for a leak of files, sockets or threads: count the entries of /proc/1/fd and /proc/1/task in the pod over time.'
  - meaning: exhausted
    pattern: 'QueuePool limit of size|Connection is not available, request timed out|connection pool (is )?exhausted'
    setting: 'pool.*(size|max)|max.*pool'
    next_step: 'Its own connection pool is used up. Look for connections that are not returned, and for slow queries.'
  - meaning: size
    pattern: 'client intended to send too large body'
    setting: '^client_max_body_size$'
    next_step: "Compare the request with nginx's client_max_body_size."
  - meaning: size
    pattern: 'upstream sent too big header'
    setting: '^(proxy|fastcgi|uwsgi)_buffer_size$'
    next_step: "Compare the reply's headers with nginx's proxy_buffer_size."
  - meaning: exhausted
    pattern: 'Java heap space|GC overhead limit exceeded|JavaScript heap out of memory'
    setting: '^Xmx$|^max.old.space.size$'
    next_step: 'Its heap is full. Compare -Xmx or --max-old-space-size with the memory limit, and take a heap dump.'
  - meaning: overload
    pattern: 'limiting (requests, excess|connections by zone)'
    setting: '^(rate|burst)$'
    next_step: "Compare the traffic with nginx's limit_req and limit_conn settings."
  - meaning: overload
    setting: '^worker_connections$|max_children$|^MaxRequestWorkers$'
    pattern: 'worker_connections are not enough|reached (pm\.)?max_children|reached MaxRequestWorkers|RejectedExecutionException|\boverloaded\b|too many (in.?flight|concurrent|pending)\b|load.?shed|shedding load|server (is )?too busy'
    next_step: 'Compare its load with what its pods can take.'

# Loads every hour in four pods, each with a quarter of the partitions. It needs
# Kubernetes 1.29 or later, an image built from the Dockerfile, and Hadoop's files:
#
#   kubectl create configmap hadoop-conf --from-file=/etc/hadoop/conf/core-site.xml --from-file=/etc/hadoop/conf/hdfs-site.xml
apiVersion: batch/v1
kind: CronJob
metadata:
  name: kafka-hadoop-loader
spec:
  schedule: "20 * * * *" # past the 15 minutes that a day waits for late records
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      completionMode: Indexed
      # Keep these two equal to the number in --shard.
      completions: 4
      parallelism: 4
      # A shard that fails is tried again by itself, unless that cannot help.
      backoffLimitPerIndex: 2
      podFailurePolicy:
        rules:
          - action: FailIndex
            onExitCodes: {containerName: loader, operator: In, values: [2, 3]}
      template:
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 90 # after SIGTERM, a load commits what it has read
          containers:
            - name: loader
              image: kafka-hadoop-loader
              args:
                - --shard=$(SHARD)/4
                - --max-duration=50m
                - --log-format=json
                - --json
              env:
                - name: SHARD
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
                - {name: KHL_BROKERS, value: "kafka1:9092,kafka2:9092"}
                - {name: KHL_TOPICS, value: clicks}
                - {name: KHL_CONSUMER_GROUP, value: hadoop-loader}
                - {name: KHL_TARGET, value: "hdfs:///data"}
                - {name: HADOOP_CONF_DIR, value: /etc/hadoop/conf}
                - {name: HADOOP_USER_NAME, value: loader}
              resources:
                requests: {cpu: "1", memory: 384Mi}
                limits: {memory: 512Mi} # --memory is 256MiB
              volumeMounts:
                - {name: hadoop-conf, mountPath: /etc/hadoop/conf, readOnly: true}
          volumes:
            - name: hadoop-conf
              configMap: {name: hadoop-conf}

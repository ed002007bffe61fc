apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: braidmq
spec:
  serviceName: braidmq-nodes
  replicas: 3
  # After a full stop, a node is not ready until the others are back, so they must start together.
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app.kubernetes.io/name: braidmq }
  template:
    metadata:
      labels: { app.kubernetes.io/name: braidmq }
    spec:
      # Or a Service named braidmq-http would set BRAIDMQ_HTTP_PORT to "tcp://...".
      enableServiceLinks: false
      automountServiceAccountToken: false
      # A clean stop may take 25 s.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: { app.kubernetes.io/name: braidmq }
      containers:
        - name: braidmq
          image: braidmq
          env:
            - name: POD
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
            - name: NAMESPACE
              valueFrom:
                fieldRef: { fieldPath: metadata.namespace }
            - name: BRAIDMQ_NODE_ID
              valueFrom:
                fieldRef: { fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']" }
            - name: BRAIDMQ_ADVERTISED_HOST
              value: $(POD).braidmq-nodes.$(NAMESPACE).svc
            - name: BRAIDMQ_ETCD
              value: http://braidmq-etcd-0.braidmq-etcd:2379,http://braidmq-etcd-1.braidmq-etcd:2379,http://braidmq-etcd-2.braidmq-etcd:2379
            - name: BRAIDMQ_ADMIN_PASSWORD
              valueFrom:
                secretKeyRef: { name: braidmq, key: admin-password }
            - name: BRAIDMQ_CLUSTER_SECRET
              valueFrom:
                secretKeyRef: { name: braidmq, key: cluster-secret }
          ports:
            - { name: http, containerPort: 3000 }
            - { name: kafka, containerPort: 9092 }
            - { name: mqtt, containerPort: 1883 }
            - { name: amqp, containerPort: 5672 }
            - { name: peer, containerPort: 9093 }
          # Ten minutes, for recovery and the wait for etcd.
          startupProbe:
            httpGet: { path: /api/v1/health, port: http }
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: { path: /api/v1/health, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          # Fails while the node catches up, which paces a rolling update.
          readinessProbe:
            httpGet: { path: /api/v1/ready, port: http }
            periodSeconds: 2
            timeoutSeconds: 5
          # The budgets for `memory` topics and for clients follow from the limit.
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            # An import is held here until it is checked.
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: {} }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
---
# Names each node, for its peers and for Kafka clients. A node needs its name in order to get ready.
apiVersion: v1
kind: Service
metadata:
  name: braidmq-nodes
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: braidmq }
  ports:
    - { name: kafka, port: 9092, targetPort: kafka }
    - { name: peer, port: 9093, targetPort: peer }
---
# Where clients connect: any node that is ready.
apiVersion: v1
kind: Service
metadata:
  name: braidmq
spec:
  selector: { app.kubernetes.io/name: braidmq }
  ports:
    - { name: http, port: 3000, targetPort: http }
    - { name: kafka, port: 9092, targetPort: kafka }
    - { name: mqtt, port: 1883, targetPort: mqtt }
    - { name: amqp, port: 5672, targetPort: amqp }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: braidmq
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: braidmq }

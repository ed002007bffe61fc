# The nodes' own etcd. If you have one already, leave this file out and change BRAIDMQ_ETCD.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: braidmq-etcd
spec:
  serviceName: braidmq-etcd
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app.kubernetes.io/name: braidmq-etcd }
  template:
    metadata:
      labels: { app.kubernetes.io/name: braidmq-etcd }
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: { app.kubernetes.io/name: braidmq-etcd }
      containers:
        - name: etcd
          image: quay.io/coreos/etcd:v3.5.21
          env:
            - name: POD
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
          command:
            - etcd
            - --name=$(POD)
            - --data-dir=/data/etcd
            - --listen-client-urls=http://0.0.0.0:2379
            - --advertise-client-urls=http://$(POD).braidmq-etcd:2379
            - --listen-peer-urls=http://0.0.0.0:2380
            - --initial-advertise-peer-urls=http://$(POD).braidmq-etcd:2380
            - --initial-cluster=braidmq-etcd-0=http://braidmq-etcd-0.braidmq-etcd:2380,braidmq-etcd-1=http://braidmq-etcd-1.braidmq-etcd:2380,braidmq-etcd-2=http://braidmq-etcd-2.braidmq-etcd:2380
            - --auto-compaction-retention=1h
          ports:
            - { name: client, containerPort: 2379 }
            - { name: peer, containerPort: 2380 }
          readinessProbe:
            httpGet: { path: /health, port: client }
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 4Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: braidmq-etcd
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: braidmq-etcd }
  ports:
    - { name: client, port: 2379, targetPort: client }
    - { name: peer, port: 2380, targetPort: peer }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: braidmq-etcd
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: braidmq-etcd }
---
# It has no login, so only its own members and the nodes may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: braidmq-etcd
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: braidmq-etcd }
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - { key: app.kubernetes.io/name, operator: In, values: [braidmq, braidmq-etcd] }

config:
  allowedURLs:
  - http://127.0.0.1:41433/
  catalogue:
    test-node:
      amd64:
        sha256: 9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779
        url: http://127.0.0.1:41433/node.qcow2
      kubernetesVersion: 1.33.4
  defaultImage: test-node
  defaultKubernetesVersion: 1.33.4
  kubeadm:
    dns:
      imageTag: v1.8.4
    etcd:
      imageTag: 3.5.16-0
    kubeProxy:
      mode: nftables
  mirrors:
    distribution: http://198.51.100.1/debian
    packages: http://198.51.100.1/kubernetes
    registries:
    - endpoints:
      - http://198.51.100.1:5000
      registry: registry.k8s.io
objects:
- apiVersion: labcluster.dev/v1alpha1
  kind: LabImage
  metadata:
    annotations:
      labcluster.dev/seen-as: default/test-node-2d3caad4/5dd492e4-c7e0-46d7-a2dc-281294192fae
    creationTimestamp: 2026-12-25T18:58:22Z
    finalizers:
    - labcluster.dev/cleanup
    generation: 1
    labels:
      labcluster.dev/automatic: 'true'
    name: test-node-2d3caad4
    namespace: default
    ownerReferences:
    - apiVersion: labcluster.dev/v1alpha1
      kind: LabCluster
      name: dev
      uid: 417deb65-af60-4c50-a6e8-51430510b44f
    - apiVersion: labcluster.dev/v1alpha1
      kind: LabNode
      name: vm
      uid: 222993f0-7abc-4e56-b34b-ef2be9465b88
    resourceVersion: '808'
    uid: 5dd492e4-c7e0-46d7-a2dc-281294192fae
  spec:
    catalogue: test-node
    host:
      name: default
  status:
    conditions:
    - lastTransitionTime: 2026-12-25T18:58:31Z
      message: in the pool as base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2
      observedGeneration: 1
      reason: Available
      status: 'True'
      type: Ready
    - lastTransitionTime: 2026-12-25T18:58:31Z
      message: ''
      observedGeneration: 1
      reason: AsExpected
      status: 'False'
      type: Reconciling
    - lastTransitionTime: 2026-12-25T18:58:22Z
      message: ''
      observedGeneration: 1
      reason: AsExpected
      status: 'False'
      type: Stalled
    kubernetesVersion: 1.33.4
    observedGeneration: 1
    phase: Ready
    timeline:
    - milliseconds: 9529
      phase: Downloading
      startedAt: 2026-12-25T18:58:22.202000Z
    virtualSize: 4Gi
    volume: base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2
- apiVersion: labcluster.dev/v1alpha1
  kind: LabNetwork
  metadata:
    annotations:
      labcluster.dev/seen-as: default/dev/1bc6930c-2596-4de8-bc4a-d85066a46595
    creationTimestamp: 2026-12-25T18:58:21Z
    finalizers:
    - labcluster.dev/cleanup
    generation: 2
    labels:
      labcluster.dev/cluster: dev
    name: dev
    namespace: default
    ownerReferences:
    - apiVersion: labcluster.dev/v1alpha1
      controller: true
      kind: LabCluster
      name: dev
      uid: 417deb65-af60-4c50-a6e8-51430510b44f
    resourceVersion: '249'
    uid: 1bc6930c-2596-4de8-bc4a-d85066a46595
  spec:
    avoidCIDRs:
    - 10.244.0.0/16
    - 10.96.0.0/12
    cidr: 192.168.100.0/24
    domain: k8s.local
    host:
      name: default
  status:
    bridge: lab715eb7ddd1f8
    cidr: 192.168.100.0/24
    conditions:
    - lastTransitionTime: 2026-12-25T18:58:21Z
      message: NAT on 192.168.100.0/24
      observedGeneration: 2
      reason: Active
      status: 'True'
      type: Ready
    - lastTransitionTime: 2026-12-25T18:58:21Z
      message: ''
      observedGeneration: 2
      reason: AsExpected
      status: 'False'
      type: Reconciling
    - lastTransitionTime: 2026-12-25T18:58:21Z
      message: ''
      observedGeneration: 2
      reason: AsExpected
      status: 'False'
      type: Stalled
    dhcp: true
    domain: k8s.local
    gateway: 192.168.100.1
    host: default
    nameservers:
    - 192.168.100.1
    network: lab_default_dev_f82a1977
    observedGeneration: 2
    phase: Ready
- apiVersion: labcluster.dev/v1alpha1
  kind: LabNetwork
  metadata:
    annotations:
      labcluster.dev/seen-as: default/fork/e0afe4e9-2121-41d2-b1c7-7ee0f964c476
    creationTimestamp: 2026-12-25T19:36:07Z
    finalizers:
    - labcluster.dev/cleanup
    generation: 1
    labels:
      labcluster.dev/cluster: fork
    name: fork
    namespace: default
    ownerReferences:
    - apiVersion: labcluster.dev/v1alpha1
      controller: true
      kind: LabCluster
      name: fork
      uid: a2250b5e-e1a3-410e-bb44-bdf0e43dc6b4
    resourceVersion: '810'
    uid: e0afe4e9-2121-41d2-b1c7-7ee0f964c476
  spec:
    domain: k8s.local
    host:
      name: default
    mode: Isolated
  status:
    bridge: lab8000f4ab6acf
    conditions:
    - lastTransitionTime: 2026-12-25T19:36:07Z
      message: an isolated switch, on which the host has no address
      observedGeneration: 1
      reason: Active
      status: 'True'
      type: Ready
    - lastTransitionTime: 2026-12-25T19:36:07Z
      message: ''
      observedGeneration: 1
      reason: AsExpected
      status: 'False'
      type: Reconciling
    - lastTransitionTime: 2026-12-25T19:36:07Z
      message: ''
      observedGeneration: 1
      reason: AsExpected
      status: 'False'
      type: Stalled
    dhcp: false
    domain: k8s.local
    host: default
    network: lab_default_fork_460c7817
    observedGeneration: 1
    phase: Ready
- apiVersion: labcluster.dev/v1alpha1
  kind: LabNetwork
  metadata:
    annotations:
      labcluster.dev/seen-as: default/fork-out/989e0baf-aad1-4d40-9f67-4f7bebfdbfee
    creationTimestamp: 2026-12-25T19:36:07Z
    finalizers:
    - labcluster.dev/cleanup
    generation: 1
    labels:
      labcluster.dev/cluster: fork
    name: fork-out
    namespace: default
    ownerReferences:
    - apiVersion: labcluster.dev/v1alpha1
      controller: true
      kind: LabCluster
      name: fork
      uid: a2250b5e-e1a3-410e-bb44-bdf0e43dc6b4
    resourceVersion: '814'
    uid: 989e0baf-aad1-4d40-9f67-4f7bebfdbfee
  spec:
    avoidCIDRs:
    - 10.244.0.0/16
    - 10.96.0.0/12
    - 192.168.100.0/24
    dhcp: false
    domain: k8s.local
    host:
      name: default
    mode: NAT
  status:
    bridge: labd91cb494fe70
    cidr: 192.168.102.0/24
    conditions:
    - lastTransitionTime: 2026-12-25T19:36:07Z
      message: NAT on 192.168.102.0/24
      observedGeneration: 1
      reason: Active
      status: 'True'
      type: Ready
    - lastTransitionTime: 2026-12-25T19:36:07Z
      message: ''
      observedGeneration: 1
      reason: AsExpected
      status: 'False'
      type: Reconciling
    - lastTransitionTime: 2026-12-25T19:36:07Z
      message: ''
      observedGeneration: 1
      reason: AsExpected
      status: 'False'
      type: Stalled
    dhcp: false
    domain: k8s.local
    gateway: 192.168.102.1
    host: default
    nameservers:
    - 192.168.102.1
    network: lab_default_fork-out_396d8c0b
    observedGeneration: 1
    phase: Ready
- apiVersion: labcluster.dev/v1alpha1
  kind: LabNetwork
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"labcluster.dev/v1alpha1","kind":"LabNetwork","metadata":{"annotations":{},"name":"office","namespace":"default"},"spec":{}}
      labcluster.dev/seen-as: default/office/67e96f34-7362-41da-826b-68d9a0a65afa
    creationTimestamp: 2026-12-25T19:36:06Z
    finalizers:
    - labcluster.dev/cleanup
    generation: 1
    name: office
    namespace: default
    resourceVersion: '806'
    uid: 67e96f34-7362-41da-826b-68d9a0a65afa
  spec: {}
  status:
    bridge: lab0fb5b8fa4a1f
    cidr: 192.168.101.0/24
    conditions:
    - lastTransitionTime: 2026-12-25T19:36:07Z
      message: NAT on 192.168.101.0/24
      observedGeneration: 1
      reason: Active
      status: 'True'
      type: Ready
    - lastTransitionTime: 2026-12-25T19:36:07Z
      message: ''
      observedGeneration: 1
      reason: AsExpected
      status: 'False'
      type: Reconciling
    - lastTransitionTime: 2026-12-25T19:36:07Z
      message: ''
      observedGeneration: 1
      reason: AsExpected
      status: 'False'
      type: Stalled
    dhcp: true
    domain: lab.internal
    gateway: 192.168.101.1
    host: default
    nameservers:
    - 192.168.101.1
    network: lab_default_office_dbf8c062
    observedGeneration: 1
    phase: Ready
- apiVersion: labcluster.dev/v1alpha1
  kind: LabNode
  metadata:
    annotations:
      labcluster.dev/seen-as: default/dev-cp-0/6dafff6f-1d2c-4598-a2ef-83ed69eb4f20
    creationTimestamp: 2026-12-25T18:58:31Z
    finalizers:
    - labcluster.dev/cleanup
    generation: 7
    labels:
      labcluster.dev/cluster: dev
      labcluster.dev/pool: cp
    name: dev-cp-0
    namespace: default
    ownerReferences:
    - apiVersion: labcluster.dev/v1alpha1
      controller: true
      kind: LabCluster
      name: dev
      uid: 417deb65-af60-4c50-a6e8-51430510b44f
    resourceVersion: '777'
    uid: 6dafff6f-1d2c-4598-a2ef-83ed69eb4f20
  spec:
    cpus: 2
    disk: 20Gi
    host:
      name: default
    interfaces:
    - address: 192.168.100.3/24
      mac: 52:54:21:f2:b3:b2
      name: eth0
      network: dev
    kubernetes:
      base: base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2
      bridge:
        clusterCIDR: 10.244.0.0/16
        podCIDR: 10.244.0.0/24
        routes:
        - to: 10.244.1.0/24
          via: 192.168.100.10
      endpoint: 192.168.100.2
      incarnation: 1
      kubeadm:
        dns:
          imageTag: v1.8.4
        etcd:
          imageTag: 3.5.16-0
      mirrors:
        distribution: http://198.51.100.1/debian
        packages: http://198.51.100.1/kubernetes
        registries:
        - endpoints:
          - http://198.51.100.1:5000
          registry: registry.k8s.io
      power: Stopped
      restores: 1
      role: ControlPlane
      version: 1.33.4
    memory: 2Gi
    sshAuthorizedKeys:
    - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAID189PmN6yWe6eHW3byTF8Gf3Rde5qbxp1tmMeeqpo8E test
    - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHsxdRSTWvOz0wwY+9EpjL1gdoYW6sJh+rvpF5YXOI6h
  status:
    acceleration: Emulation
    addressList: 192.168.100.3
    addresses:
    - 192.168.100.3
    bootstrap: Done
    certificatesExpireAt: 2027-12-25T19:01:17Z
    conditions:
    - lastTransitionTime: 2026-12-25T19:35:59Z
      message: 'the VM is off, and starts with power: Running'
      observedGeneration: 7
      reason: Stopped
      status: 'False'
      type: Ready
    - lastTransitionTime: 2026-12-25T19:36:04Z
      message: ''
      observedGeneration: 7
      reason: AsExpected
      status: 'False'
      type: Reconciling
    - lastTransitionTime: 2026-12-25T19:08:06Z
      message: ''
      observedGeneration: 7
      reason: AsExpected
      status: 'False'
      type: Stalled
    domain: lab_default_dev-cp-0_28db74df
    host: default
    observedGeneration: 7
    phase: Stopped
    running: false
    timeline:
    - milliseconds: 143585
      phase: Booting
      startedAt: 2026-12-25T18:58:32.803000Z
    - milliseconds: 21198
      phase: Preparing
      startedAt: 2026-12-25T19:00:56.388000Z
    - milliseconds: 162
      phase: Prepared
      startedAt: 2026-12-25T19:01:17.586000Z
    - milliseconds: 187636
      phase: Initializing
      startedAt: 2026-12-25T19:01:17.748000Z
- apiVersion: labcluster.dev/v1alpha1
  kind: LabNode
  metadata:
    annotations:
      labcluster.dev/seen-as: default/dev-worker-0/0280a7ad-ce3a-497e-a6b8-f819cdf45c45
    creationTimestamp: 2026-12-25T18:58:31Z
    finalizers:
    - labcluster.dev/cleanup
    generation: 5
    labels:
      labcluster.dev/cluster: dev
      labcluster.dev/pool: worker
    name: dev-worker-0
    namespace: default
    ownerReferences:
    - apiVersion: labcluster.dev/v1alpha1
      controller: true
      kind: LabCluster
      name: dev
      uid: 417deb65-af60-4c50-a6e8-51430510b44f
    resourceVersion: '781'
    uid: 0280a7ad-ce3a-497e-a6b8-f819cdf45c45
  spec:
    cpus: 1
    disk: 20Gi
    host:
      name: default
    interfaces:
    - address: 192.168.100.10/24
      mac: 52:54:83:d4:e0:f9
      name: eth0
      network: dev
    kubernetes:
      base: base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2
      bridge:
        clusterCIDR: 10.244.0.0/16
        podCIDR: 10.244.1.0/24
        routes:
        - to: 10.244.0.0/24
          via: 192.168.100.3
      endpoint: 192.168.100.2
      incarnation: 2
      kubeadm:
        dns:
          imageTag: v1.8.4
        etcd:
          imageTag: 3.5.16-0
      mirrors:
        distribution: http://198.51.100.1/debian
        packages: http://198.51.100.1/kubernetes
        registries:
        - endpoints:
          - http://198.51.100.1:5000
          registry: registry.k8s.io
      power: Stopped
      restores: 1
      role: Worker
      version: 1.33.4
    memory: 1Gi
    sshAuthorizedKeys:
    - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAID189PmN6yWe6eHW3byTF8Gf3Rde5qbxp1tmMeeqpo8E test
    - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHsxdRSTWvOz0wwY+9EpjL1gdoYW6sJh+rvpF5YXOI6h
  status:
    acceleration: Emulation
    addressList: 192.168.100.10
    addresses:
    - 192.168.100.10
    bootstrap: Done
    conditions:
    - lastTransitionTime: 2026-12-25T19:35:59Z
      message: 'the VM is off, and starts with power: Running'
      observedGeneration: 5
      reason: Stopped
      status: 'False'
      type: Ready
    - lastTransitionTime: 2026-12-25T19:36:06Z
      message: ''
      observedGeneration: 5
      reason: AsExpected
      status: 'False'
      type: Reconciling
    - lastTransitionTime: 2026-12-25T18:58:33Z
      message: ''
      observedGeneration: 5
      reason: AsExpected
      status: 'False'
      type: Stalled
    domain: lab_default_dev-worker-0_d4e4fe60
    host: default
    observedGeneration: 5
    phase: Stopped
    running: false
    timeline:
    - milliseconds: 142572
      phase: Booting
      startedAt: 2026-12-25T18:58:33.003000Z
    - milliseconds: 15302
      phase: Preparing
      startedAt: 2026-12-25T19:00:55.575000Z
    - milliseconds: 195467
      phase: Prepared
      startedAt: 2026-12-25T19:01:10.877000Z
    - milliseconds: 34120
      phase: Joining
      startedAt: 2026-12-25T19:04:26.344000Z
- apiVersion: labcluster.dev/v1alpha1
  kind: LabNode
  metadata:
    annotations:
      labcluster.dev/seen-as: default/fork-cp-0/a8234fd9-8b1a-40f6-9b22-9f9e5af8f4da
    creationTimestamp: 2026-12-25T19:36:16Z
    finalizers:
    - labcluster.dev/cleanup
    generation: 2
    labels:
      labcluster.dev/cluster: fork
      labcluster.dev/pool: cp
    name: fork-cp-0
    namespace: default
    ownerReferences:
    - apiVersion: labcluster.dev/v1alpha1
      controller: true
      kind: LabCluster
      name: fork
      uid: a2250b5e-e1a3-410e-bb44-bdf0e43dc6b4
    resourceVersion: '880'
    uid: a8234fd9-8b1a-40f6-9b22-9f9e5af8f4da
  spec:
    cpus: 2
    disk: 20Gi
    host:
      name: default
    interfaces:
    - address: 192.168.100.3/24
      mac: 52:54:21:f2:b3:b2
      name: eth0
      network: fork
      routes:
      - to: 10.96.0.0/12
        via: 192.168.100.1
    kubernetes:
      base: base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2
      bridge:
        clusterCIDR: 10.244.0.0/16
        podCIDR: 10.244.0.0/24
        routes:
        - to: 10.244.1.0/24
          via: 192.168.100.10
      egress:
        address: 192.168.102.2/24
        formerGateways:
        - 192.168.100.1
        gateway: 192.168.102.1
        network: fork-out
        serviceCIDR: 10.96.0.0/12
      endpoint: 192.168.100.2
      incarnation: 1
      kubeadm:
        dns:
          imageTag: v1.8.4
        etcd:
          imageTag: 3.5.16-0
      mirrors:
        distribution: http://198.51.100.1/debian
        packages: http://198.51.100.1/kubernetes
        registries:
        - endpoints:
          - http://198.51.100.1:5000
          registry: registry.k8s.io
      nodeName: dev-cp-0
      power: Stopped
      restores: 1
      role: ControlPlane
      version: 1.33.4
    memory: 2Gi
    sshAuthorizedKeys:
    - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAID189PmN6yWe6eHW3byTF8Gf3Rde5qbxp1tmMeeqpo8E test
    - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHsxdRSTWvOz0wwY+9EpjL1gdoYW6sJh+rvpF5YXOI6h
  status:
    acceleration: Emulation
    addressList: 192.168.100.3
    addresses:
    - 192.168.100.3
    bootstrap: Done
    certificatesExpireAt: 2027-12-25T19:01:17Z
    conditions:
    - lastTransitionTime: 2026-12-25T19:37:48Z
      message: 'the VM is off, and starts with power: Running'
      observedGeneration: 2
      reason: Stopped
      status: 'False'
      type: Ready
    - lastTransitionTime: 2026-12-25T19:37:52Z
      message: ''
      observedGeneration: 2
      reason: AsExpected
      status: 'False'
      type: Reconciling
    - lastTransitionTime: 2026-12-25T19:36:17Z
      message: ''
      observedGeneration: 2
      reason: AsExpected
      status: 'False'
      type: Stalled
    domain: lab_default_fork-cp-0_0c58f936
    host: default
    observedGeneration: 2
    phase: Stopped
    running: false
    timeline:
    - milliseconds: 22659
      phase: Booting
      startedAt: 2026-12-25T19:36:17.147000Z
- apiVersion: labcluster.dev/v1alpha1
  kind: LabNode
  metadata:
    annotations:
      labcluster.dev/seen-as: default/fork-worker-0/fcd6bd2c-4b82-46f3-a06c-fae8046a24b5
    creationTimestamp: 2026-12-25T19:36:16Z
    finalizers:
    - labcluster.dev/cleanup
    generation: 2
    labels:
      labcluster.dev/cluster: fork
      labcluster.dev/pool: worker
    name: fork-worker-0
    namespace: default
    ownerReferences:
    - apiVersion: labcluster.dev/v1alpha1
      controller: true
      kind: LabCluster
      name: fork
      uid: a2250b5e-e1a3-410e-bb44-bdf0e43dc6b4
    resourceVersion: '885'
    uid: fcd6bd2c-4b82-46f3-a06c-fae8046a24b5
  spec:
    cpus: 1
    disk: 20Gi
    host:
      name: default
    interfaces:
    - address: 192.168.100.10/24
      mac: 52:54:83:d4:e0:f9
      name: eth0
      network: fork
      routes:
      - to: 10.96.0.0/12
        via: 192.168.100.1
    kubernetes:
      base: base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2
      bridge:
        clusterCIDR: 10.244.0.0/16
        podCIDR: 10.244.1.0/24
        routes:
        - to: 10.244.0.0/24
          via: 192.168.100.3
      egress:
        address: 192.168.102.3/24
        formerGateways:
        - 192.168.100.1
        gateway: 192.168.102.1
        network: fork-out
        serviceCIDR: 10.96.0.0/12
      endpoint: 192.168.100.2
      incarnation: 2
      kubeadm:
        dns:
          imageTag: v1.8.4
        etcd:
          imageTag: 3.5.16-0
      mirrors:
        distribution: http://198.51.100.1/debian
        packages: http://198.51.100.1/kubernetes
        registries:
        - endpoints:
          - http://198.51.100.1:5000
          registry: registry.k8s.io
      nodeName: dev-worker-0
      power: Stopped
      restores: 1
      role: Worker
      version: 1.33.4
    memory: 1Gi
    sshAuthorizedKeys:
    - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAID189PmN6yWe6eHW3byTF8Gf3Rde5qbxp1tmMeeqpo8E test
    - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHsxdRSTWvOz0wwY+9EpjL1gdoYW6sJh+rvpF5YXOI6h
  status:
    acceleration: Emulation
    addressList: 192.168.100.10
    addresses:
    - 192.168.100.10
    bootstrap: Done
    conditions:
    - lastTransitionTime: 2026-12-25T19:37:47Z
      message: 'the VM is off, and starts with power: Running'
      observedGeneration: 2
      reason: Stopped
      status: 'False'
      type: Ready
    - lastTransitionTime: 2026-12-25T19:37:54Z
      message: ''
      observedGeneration: 2
      reason: AsExpected
      status: 'False'
      type: Reconciling
    - lastTransitionTime: 2026-12-25T19:36:17Z
      message: ''
      observedGeneration: 2
      reason: AsExpected
      status: 'False'
      type: Stalled
    domain: lab_default_fork-worker-0_d1d68571
    host: default
    observedGeneration: 2
    phase: Stopped
    running: false
    timeline:
    - milliseconds: 18206
      phase: Booting
      startedAt: 2026-12-25T19:36:17.269000Z
- apiVersion: labcluster.dev/v1alpha1
  kind: LabNode
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"labcluster.dev/v1alpha1","kind":"LabNode","metadata":{"annotations":{},"name":"vm","namespace":"default"},"spec":{"cloudInit":{"wait":false},"extraDisks":[{"name":"data","size":"1Gi"}],"interfaces":[{"name":"eth0","network":"office"}],"memory":"512Mi"}}
      labcluster.dev/seen-as: default/vm/222993f0-7abc-4e56-b34b-ef2be9465b88
    creationTimestamp: 2026-12-25T19:36:06Z
    finalizers:
    - labcluster.dev/cleanup
    generation: 2
    name: vm
    namespace: default
    resourceVersion: '894'
    uid: 222993f0-7abc-4e56-b34b-ef2be9465b88
  spec:
    cloudInit:
      wait: false
    extraDisks:
    - name: data
      size: 1Gi
    interfaces:
    - name: eth0
      network: office
    memory: 512Mi
    power: Stopped
  status:
    acceleration: Emulation
    conditions:
    - lastTransitionTime: 2026-12-25T19:37:54Z
      message: 'the VM is off, and starts with power: Running'
      observedGeneration: 2
      reason: Stopped
      status: 'False'
      type: Ready
    - lastTransitionTime: 2026-12-25T19:37:59Z
      message: ''
      observedGeneration: 2
      reason: AsExpected
      status: 'False'
      type: Reconciling
    - lastTransitionTime: 2026-12-25T19:36:06Z
      message: ''
      observedGeneration: 2
      reason: AsExpected
      status: 'False'
      type: Stalled
    domain: lab_default_vm_a7218b97
    host: default
    observedGeneration: 2
    phase: Stopped
    running: false
    timeline:
    - milliseconds: 2086
      phase: Pending
      startedAt: 2026-12-25T19:36:06.836000Z
    - milliseconds: 121
      phase: Booting
      startedAt: 2026-12-25T19:36:08.922000Z
- apiVersion: labcluster.dev/v1alpha1
  kind: LabCluster
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"labcluster.dev/v1alpha1","kind":"LabCluster","metadata":{"annotations":{},"name":"dev","namespace":"default"},"spec":{"sshAuthorizedKeys":["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAID189PmN6yWe6eHW3byTF8Gf3Rde5qbxp1tmMeeqpo8E test"],"workers":{"replicas":1}}}
      labcluster.dev/seen-as: default/dev/417deb65-af60-4c50-a6e8-51430510b44f
    creationTimestamp: 2026-12-25T18:58:17Z
    finalizers:
    - labcluster.dev/cleanup
    generation: 5
    name: dev
    namespace: default
    resourceVersion: '783'
    uid: 417deb65-af60-4c50-a6e8-51430510b44f
  spec:
    kubernetesVersion: 1.33.4
    power: Stopped
    restore:
      id: '1'
      snapshot: before
    sshAuthorizedKeys:
    - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAID189PmN6yWe6eHW3byTF8Gf3Rde5qbxp1tmMeeqpo8E test
    workers:
      replicas: 1
  status:
    acceleration: Emulation
    bases:
    - base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2
    certificatesExpireAt: 2027-12-25T19:01:17Z
    conditions:
    - lastTransitionTime: 2026-12-25T19:35:59Z
      message: 'the VMs are off; set power: Running to bring them back'
      observedGeneration: 5
      reason: Stopped
      status: 'False'
      type: InfrastructureReady
    - lastTransitionTime: 2026-12-25T19:35:59Z
      message: 'the VMs are off; set power: Running to bring them back'
      observedGeneration: 5
      reason: Stopped
      status: 'False'
      type: ControlPlaneReady
    - lastTransitionTime: 2026-12-25T19:35:59Z
      message: 'the VMs are off; set power: Running to bring them back'
      observedGeneration: 5
      reason: Stopped
      status: 'False'
      type: WorkersReady
    - lastTransitionTime: 2026-12-25T19:35:59Z
      message: 'the VMs are off; set power: Running to bring them back'
      observedGeneration: 5
      reason: Stopped
      status: 'False'
      type: NetworkingReady
    - lastTransitionTime: 2026-12-25T19:35:59Z
      message: 'the VMs are off; set power: Running to bring them back'
      observedGeneration: 5
      reason: Stopped
      status: 'False'
      type: AddonsReady
    - lastTransitionTime: 2026-12-25T19:35:59Z
      message: 'the VMs are off; set power: Running to bring them back'
      observedGeneration: 5
      reason: Stopped
      status: 'False'
      type: Ready
    - lastTransitionTime: 2026-12-25T19:36:06Z
      message: ''
      observedGeneration: 5
      reason: AsExpected
      status: 'False'
      type: Reconciling
    - lastTransitionTime: 2026-12-25T19:08:06Z
      message: ''
      observedGeneration: 5
      reason: AsExpected
      status: 'False'
      type: Stalled
    endpoint: https://192.168.100.2:6443
    host: default
    initialized: true
    kubeconfigExpiresAt: 2027-12-25T19:04:25Z
    kubernetesVersion: 1.33.4
    loadBalancerRange: 192.168.100.192-192.168.100.254
    nodes: 0/2
    observedGeneration: 5
    phase: Stopped
    relayPort: 16443
    restored:
      id: '1'
      snapshot: before
    subnet: 192.168.100.0/24
    timeline:
    - milliseconds: 11854
      phase: Provisioning
      startedAt: 2026-12-25T18:58:21.424000Z
    - milliseconds: 352181
      phase: Initializing
      startedAt: 2026-12-25T18:58:33.278000Z
    - milliseconds: 38320
      phase: Joining
      startedAt: 2026-12-25T19:04:25.459000Z
    - milliseconds: 121215
      phase: Networking
      startedAt: 2026-12-25T19:05:03.779000Z
    workers: 1
- apiVersion: labcluster.dev/v1alpha1
  kind: LabCluster
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"labcluster.dev/v1alpha1","kind":"LabCluster","metadata":{"annotations":{},"name":"fork","namespace":"default"},"spec":{"fromSnapshot":"before"}}
      labcluster.dev/seen-as: default/fork/a2250b5e-e1a3-410e-bb44-bdf0e43dc6b4
    creationTimestamp: 2026-12-25T19:36:06Z
    finalizers:
    - labcluster.dev/cleanup
    generation: 2
    name: fork
    namespace: default
    resourceVersion: '887'
    uid: a2250b5e-e1a3-410e-bb44-bdf0e43dc6b4
  spec:
    fromSnapshot: before
    power: Stopped
  status:
    acceleration: Emulation
    bases:
    - base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2
    certificatesExpireAt: 2027-12-25T19:01:17Z
    conditions:
    - lastTransitionTime: 2026-12-25T19:37:47Z
      message: 'the VMs are off; set power: Running to bring them back'
      observedGeneration: 2
      reason: Stopped
      status: 'False'
      type: InfrastructureReady
    - lastTransitionTime: 2026-12-25T19:37:47Z
      message: 'the VMs are off; set power: Running to bring them back'
      observedGeneration: 2
      reason: Stopped
      status: 'False'
      type: ControlPlaneReady
    - lastTransitionTime: 2026-12-25T19:37:47Z
      message: 'the VMs are off; set power: Running to bring them back'
      observedGeneration: 2
      reason: Stopped
      status: 'False'
      type: WorkersReady
    - lastTransitionTime: 2026-12-25T19:37:47Z
      message: 'the VMs are off; set power: Running to bring them back'
      observedGeneration: 2
      reason: Stopped
      status: 'False'
      type: NetworkingReady
    - lastTransitionTime: 2026-12-25T19:37:47Z
      message: 'the VMs are off; set power: Running to bring them back'
      observedGeneration: 2
      reason: Stopped
      status: 'False'
      type: AddonsReady
    - lastTransitionTime: 2026-12-25T19:37:47Z
      message: 'the VMs are off; set power: Running to bring them back'
      observedGeneration: 2
      reason: Stopped
      status: 'False'
      type: Ready
    - lastTransitionTime: 2026-12-25T19:37:54Z
      message: ''
      observedGeneration: 2
      reason: AsExpected
      status: 'False'
      type: Reconciling
    - lastTransitionTime: 2026-12-25T19:36:07Z
      message: ''
      observedGeneration: 2
      reason: AsExpected
      status: 'False'
      type: Stalled
    endpoint: https://192.168.100.2:6443
    host: default
    initialized: true
    kubeconfigExpiresAt: 2027-12-25T19:36:16Z
    kubernetesVersion: 1.33.4
    loadBalancerRange: 192.168.100.192-192.168.100.254
    nodes: 0/2
    observedGeneration: 2
    phase: Stopped
    relayPort: 16444
    restored:
      snapshot: before
    subnet: 192.168.100.0/24
    timeline:
    - milliseconds: 9863
      phase: Restoring
      startedAt: 2026-12-25T19:36:07.150000Z
    - milliseconds: 74351
      phase: Starting
      startedAt: 2026-12-25T19:36:17.013000Z
    - milliseconds: 15424
      phase: Networking
      startedAt: 2026-12-25T19:37:31.364000Z
    workers: 1
- apiVersion: labcluster.dev/v1alpha1
  kind: LabSnapshot
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"labcluster.dev/v1alpha1","kind":"LabSnapshot","metadata":{"annotations":{},"name":"before","namespace":"default"},"spec":{"cluster":"dev"}}
      labcluster.dev/seen-as: default/before/e7e9cd80-851d-46b0-b017-523735bcefa0
    creationTimestamp: 2026-12-25T19:07:44Z
    finalizers:
    - labcluster.dev/cleanup
    generation: 1
    name: before
    namespace: default
    resourceVersion: '433'
    uid: e7e9cd80-851d-46b0-b017-523735bcefa0
  spec:
    cluster: dev
  status:
    conditions:
    - lastTransitionTime: 2026-12-25T19:07:51Z
      message: holds the disks of 2 VMs, and the memory of 2
      observedGeneration: 1
      reason: Captured
      status: 'True'
      type: Ready
    - lastTransitionTime: 2026-12-25T19:07:51Z
      message: ''
      observedGeneration: 1
      reason: AsExpected
      status: 'False'
      type: Reconciling
    - lastTransitionTime: 2026-12-25T19:07:44Z
      message: ''
      observedGeneration: 1
      reason: AsExpected
      status: 'False'
      type: Stalled
    id: 4d607cd7
    kubernetesVersion: 1.33.4
    members:
    - host: default
      memory: true
      name: dev-cp-0
      pool: labcluster
    - host: default
      memory: true
      name: dev-worker-0
      pool: labcluster
    observedGeneration: 1
    phase: Ready
    size: 2029Mi
    takenAt: 2026-12-25T19:07:45Z
    timeline:
    - milliseconds: 6277
      phase: Capturing
      startedAt: 2026-12-25T19:07:44.858000Z
secrets:
- apiVersion: v1
  data: null
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T19:07:44Z
    labels:
      app.kubernetes.io/managed-by: labcluster
    name: before.labsnapshot
    namespace: default
    resourceVersion: '432'
    uid: 0fb6f965-aef2-46a0-a594-0389e1afc343
  stringData:
    state: '{"version":1,"id":"4d607cd7","manager":"5c8b57fe8071","takenAt":1798225665,"attempt":null,"attempts":0,"lastFailure":null,"bytes":2127364096,"machines":[{"name":"dev-cp-0","id":"28db74df","host":"default","pool":"labcluster","memory":true,"guest":{"keys":{"host":"-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\nQyNTUxOQAAACDIfbu4OVDa/PnHJ7YvLusAugeqcruzJToowHCXV9DoOgAAAIhsE2V3bBNl\ndwAAAAtzc2gtZWQyNTUxOQAAACDIfbu4OVDa/PnHJ7YvLusAugeqcruzJToowHCXV9DoOg\nAAAEAdoUPj4fd1BbiEaCJxY285+9KpC8T2lhnAFIc/ppLsp8h9u7g5UNr8+ccnti8u6wC6\nB6pyu7MlOijAcJdX0Og6AAAAAAECAwQF\n-----END OPENSSH PRIVATE KEY-----\n","client":"-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\nQyNTUxOQAAACAi2FkosGrnqedbwRqiHLmYaDU/1gXUh0DM42zc+yQKegAAAIj5RECN+URA\njQAAAAtzc2gtZWQyNTUxOQAAACAi2FkosGrnqedbwRqiHLmYaDU/1gXUh0DM42zc+yQKeg\nAAAEABMZxOEZx5kMunOHhUZYj7Rqos+h7ONRKPQMiIoQ/EsCLYWSiwauep51vBGqIcuZho\nNT/WBdSHQMzjbNz7JAp6AAAAAAECAwQF\n-----END OPENSSH PRIVATE KEY-----\n"},"firstDisk":21474836480,"withoutDns":false,"joinedWith":"1.33.4"}},{"name":"dev-worker-0","id":"d4e4fe60","host":"default","pool":"labcluster","memory":true,"guest":{"keys":{"host":"-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\nQyNTUxOQAAACD3ndvMaETf3wYeKSS/XK4XA0f9TXVhLJLiNQBghO4WAgAAAIjZcs4I2XLO\nCAAAAAtzc2gtZWQyNTUxOQAAACD3ndvMaETf3wYeKSS/XK4XA0f9TXVhLJLiNQBghO4WAg\nAAAEC25p67NkztTB9YFQW2TNVsDKwExDGA3Rl0cHB1uZDUPved28xoRN/fBh4pJL9crhcD\nR/1NdWEskuI1AGCE7hYCAAAAAAECAwQF\n-----END OPENSSH PRIVATE KEY-----\n","client":"-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\nQyNTUxOQAAACCniggYSKcomrstrXEfio0R13mRWrKsF31XM5Euu6MntgAAAIgmBB6BJgQe\ngQAAAAtzc2gtZWQyNTUxOQAAACCniggYSKcomrstrXEfio0R13mRWrKsF31XM5Euu6Mntg\nAAAEBK3Siycpj7QkCJR5QmBqZCODoa2r0yg6KQsCvCbXaeHaeKCBhIpyiauy2tcR+KjRHX\neZFasqwXfVczkS67oye2AAAAAAECAwQF\n-----END OPENSSH PRIVATE KEY-----\n"},"firstDisk":21474836480,"withoutDns":false,"joinedWith":"1.33.4"}}],"cluster":{"labId":"de1a06a2","contents":{"host":"default","endpoint":{"host":"192.168.100.2","port":6443,"held":true},"kubernetesVersion":"1.33.4","image":"test-node","bases":{"default":{"test-node":"base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2"}},"roster":{"members":[{"name":"dev-cp-0","node":"dev-cp-0","pool":"cp","index":0,"address":"192.168.100.3/24","mac":"52:54:21:f2:b3:b2","podCIDR":"10.244.0.0/24","host":"default","incarnation":1,"standing":"Joined","make":{"version":"1.33.4","base":"base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2","size":"be37c736764b"},"leaving":false},{"name":"dev-worker-0","node":"dev-worker-0","pool":"worker","index":0,"address":"192.168.100.10/24","mac":"52:54:83:d4:e0:f9","podCIDR":"10.244.1.0/24","host":"default","incarnation":2,"standing":"Joined","make":{"version":"1.33.4","base":"base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2","size":"2943f7e736ec"},"leaving":false}],"init":"Done","incarnations":2,"standIn":false,"upgradedTo":null,"replacements":[]},"applied":{}},"keys":{"ca":{"tls.crt":"-----BEGIN CERTIFICATE-----\nMIIBbTCCARSgAwIBAgIUd0uvaWACALvUoy6Nw0aOfjUhncEwCgYIKoZIzj0EAwIw\nFTETMBEGA1UEAwwKa3ViZXJuZXRlczAeFw0yNjEyMjQxODU4MzFaFw0zNjEyMjIx\nODU4MzFaMBUxEzARBgNVBAMMCmt1YmVybmV0ZXMwWTATBgcqhkjOPQIBBggqhkjO\nPQMBBwNCAATHufhEVBepZgo1Bh6L94xFCSl/QMTph6INlvCcBc470zLeyV5H5wkL\nebk3mTtmXTS67NcJTDcId6k31thAhi5yo0IwQDAOBgNVHQ8BAf8EBAMCAoQwHQYD\nVR0OBBYEFFGoShHgytYHQFY61nusHgH76JSvMA8GA1UdEwEB/wQFMAMBAf8wCgYI\nKoZIzj0EAwIDRwAwRAIgM+0ikg+p489zZBTVPEheKRVl0/JE94C2789mHM5WXt8C\nIBq60fcFYGPFvT+1fl5y0TrIwlXsPxswqC1fZK2+ofDY\n-----END CERTIFICATE-----\n","tls.key":"-----BEGIN PRIVATE KEY-----\nMIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQgEEgO6EqjHRjpPXUK\n6F26yW3Aiw2ZRnEaxBs+Cwn/jTChRANCAATHufhEVBepZgo1Bh6L94xFCSl/QMTp\nh6INlvCcBc470zLeyV5H5wkLebk3mTtmXTS67NcJTDcId6k31thAhi5y\n-----END PRIVATE KEY-----\n"},"etcd":{"tls.crt":"-----BEGIN CERTIFICATE-----\nMIIBZzCCAQ6gAwIBAgIUAz3FFVOYeH7YszNcJ7p/8DuH368wCgYIKoZIzj0EAwIw\nEjEQMA4GA1UEAwwHZXRjZC1jYTAeFw0yNjEyMjQxODU4MzFaFw0zNjEyMjIxODU4\nMzFaMBIxEDAOBgNVBAMMB2V0Y2QtY2EwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNC\nAAR7VtYnTapLVtOQJE8FovYtnveSenU6sdLUaoTMDTbM2gGP91gKBBoEOdrVQdBR\nljujSdb4CKH96QmEllC507S4o0IwQDAOBgNVHQ8BAf8EBAMCAoQwHQYDVR0OBBYE\nFPOBkyb/96jHOy7ZIYa8bFSSYaU/MA8GA1UdEwEB/wQFMAMBAf8wCgYIKoZIzj0E\nAwIDRwAwRAIgK12wCOg0hYOn/yDUKQnjvSw9HxFJqOaAFtS2I9GBAWkCIA8GZhLb\ndrTu2XzXRzR9UmWlThIijQr/9SjvH2LPT9TE\n-----END CERTIFICATE-----\n","tls.key":"-----BEGIN PRIVATE KEY-----\nMIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQg5VlKSiwBOX1CpTtS\n0M519LbDrBB5mYhFm+o8G3r81OOhRANCAAR7VtYnTapLVtOQJE8FovYtnveSenU6\nsdLUaoTMDTbM2gGP91gKBBoEOdrVQdBRljujSdb4CKH96QmEllC507S4\n-----END PRIVATE KEY-----\n"},"proxy":{"tls.crt":"-----BEGIN CERTIFICATE-----\nMIIBdjCCARygAwIBAgIUQo7k/j9WLxxZ474ydRKpxMHZw4kwCgYIKoZIzj0EAwIw\nGTEXMBUGA1UEAwwOZnJvbnQtcHJveHktY2EwHhcNMjYxMjI0MTg1ODMxWhcNMzYx\nMjIyMTg1ODMxWjAZMRcwFQYDVQQDDA5mcm9udC1wcm94eS1jYTBZMBMGByqGSM49\nAgEGCCqGSM49AwEHA0IABInaFjzZ1A31gqNzkgCvEb+LEt+XhaKlEn9HlynRWYLr\nt49LoGqF27LIrOpSsmdOfl0ySVL0+JBzI+wcapZpXtKjQjBAMA4GA1UdDwEB/wQE\nAwIChDAdBgNVHQ4EFgQU/yo2Y9vz2kYcm5rCvvdy6uhMW9QwDwYDVR0TAQH/BAUw\nAwEB/zAKBggqhkjOPQQDAgNIADBFAiEA/AJ8YdPJElxAZciDeaqhPttFWKwHCXGZ\nQvnZ53IcSusCIG917FxGWgox0akrxO58vAdY2hJpCWky8/HSzDUlTjGD\n-----END CERTIFICATE-----\n","tls.key":"-----BEGIN PRIVATE KEY-----\nMIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQgRF32MyQj+w1+pOTQ\nNIzCf5PVlVYf83oiOsu1x/wkIvyhRANCAASJ2hY82dQN9YKjc5IArxG/ixLfl4Wi\npRJ/R5cp0VmC67ePS6BqhduyyKzqUrJnTn5dMklS9PiQcyPsHGqWaV7S\n-----END PRIVATE KEY-----\n"},"sa":{"tls.crt":"-----BEGIN PUBLIC KEY-----\nMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAESSYN2BL8gJOszaGzv86G+d74FyXy\nulIGLDrv2jM5dFGhShhCTrJ1vAJmcFG/sYBmuz3RKAnKPmykAGWlkOZi1w==\n-----END PUBLIC KEY-----\n","tls.key":"-----BEGIN PRIVATE KEY-----\nMIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQg8qBS/4KX5lRhNXfE\nXoyXDyR2hPffsvomSq10CA5ElZShRANCAARJJg3YEvyAk6zNobO/zob53vgXJfK6\nUgYsOu/aMzl0UaFKGEJOsnW8AmZwUb+xgGa7PdEoCco+bKQAZaWQ5mLX\n-----END PRIVATE KEY-----\n"},"ssh":{"ssh-privatekey":"-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\nQyNTUxOQAAACB7MXUUk1rzs9MMGPvRKYy9YHaGFurCYfq76ReWFziOoQAAAIgVT3kIFU95\nCAAAAAtzc2gtZWQyNTUxOQAAACB7MXUUk1rzs9MMGPvRKYy9YHaGFurCYfq76ReWFziOoQ\nAAAEDxleEHbsS4mFwun0M1py2cIjm4xUOzB5n5oVVFe7x4UXsxdRSTWvOz0wwY+9EpjL1g\ndoYW6sJh+rvpF5YXOI6hAAAAAAECAwQF\n-----END OPENSSH PRIVATE KEY-----\n"}},"forking":{"possible":{"spec":{"workers":{"replicas":1},"network":{"domain":"k8s.local"},"sshAuthorizedKeys":["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAID189PmN6yWe6eHW3byTF8Gf3Rde5qbxp1tmMeeqpo8E test"]},"subnet":"192.168.100.0/24","mode":"NAT","gateways":["192.168.100.1"]}}}}'
  type: Opaque
- apiVersion: v1
  data:
    tls.crt: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJiVENDQVJTZ0F3SUJBZ0lVZDB1dmFXQUNBTHZVb3k2TncwYU9malVobmNFd0NnWUlLb1pJemowRUF3SXcKRlRFVE1CRUdBMVVFQXd3S2EzVmlaWEp1WlhSbGN6QWVGdzB5TmpFeU1qUXhPRFU0TXpGYUZ3MHpOakV5TWpJeApPRFU0TXpGYU1CVXhFekFSQmdOVkJBTU1DbXQxWW1WeWJtVjBaWE13V1RBVEJnY3Foa2pPUFFJQkJnZ3Foa2pPClBRTUJCd05DQUFUSHVmaEVWQmVwWmdvMUJoNkw5NHhGQ1NsL1FNVHBoNklObHZDY0JjNDcwekxleVY1SDV3a0wKZWJrM21UdG1YVFM2N05jSlREY0lkNmszMXRoQWhpNXlvMEl3UURBT0JnTlZIUThCQWY4RUJBTUNBb1F3SFFZRApWUjBPQkJZRUZGR29TaEhneXRZSFFGWTYxbnVzSGdINzZKU3ZNQThHQTFVZEV3RUIvd1FGTUFNQkFmOHdDZ1lJCktvWkl6ajBFQXdJRFJ3QXdSQUlnTSswaWtnK3A0ODl6WkJUVlBFaGVLUlZsMC9KRTk0QzI3ODltSE01V1h0OEMKSUJxNjBmY0ZZR1BGdlQrMWZsNXkwVHJJd2xYc1B4c3dxQzFmWksyK29mRFkKLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=
    tls.key: LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tCk1JR0hBZ0VBTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSEJHMHdhd0lCQVFRZ0VFZ082RXFqSFJqcFBYVUsKNkYyNnlXM0FpdzJaUm5FYXhCcytDd24valRDaFJBTkNBQVRIdWZoRVZCZXBaZ28xQmg2TDk0eEZDU2wvUU1UcApoNklObHZDY0JjNDcwekxleVY1SDV3a0xlYmszbVR0bVhUUzY3TmNKVERjSWQ2azMxdGhBaGk1eQotLS0tLUVORCBQUklWQVRFIEtFWS0tLS0tCg==
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T18:58:31Z
    labels:
      app.kubernetes.io/managed-by: labcluster
      labcluster.dev/cluster: dev
    name: dev-ca
    namespace: default
    resourceVersion: '283'
    uid: 17c53f36-89f5-49d8-924f-47a1135a8278
  type: Opaque
- apiVersion: v1
  data: null
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T18:58:32Z
    labels:
      app.kubernetes.io/managed-by: labcluster
      labcluster.dev/cluster: dev
    name: dev-cp-0.labnode
    namespace: default
    resourceVersion: '776'
    uid: a37ca384-b209-4015-ac02-851ad984d2b4
  stringData:
    state: '{"version":1,"id":"28db74df","manager":"5c8b57fe8071","guest":{"keys":{"host":"-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\nQyNTUxOQAAACDIfbu4OVDa/PnHJ7YvLusAugeqcruzJToowHCXV9DoOgAAAIhsE2V3bBNl\ndwAAAAtzc2gtZWQyNTUxOQAAACDIfbu4OVDa/PnHJ7YvLusAugeqcruzJToowHCXV9DoOg\nAAAEAdoUPj4fd1BbiEaCJxY285+9KpC8T2lhnAFIc/ppLsp8h9u7g5UNr8+ccnti8u6wC6\nB6pyu7MlOijAcJdX0Og6AAAAAAECAwQF\n-----END OPENSSH PRIVATE KEY-----\n","client":"-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\nQyNTUxOQAAACAi2FkosGrnqedbwRqiHLmYaDU/1gXUh0DM42zc+yQKegAAAIj5RECN+URA\njQAAAAtzc2gtZWQyNTUxOQAAACAi2FkosGrnqedbwRqiHLmYaDU/1gXUh0DM42zc+yQKeg\nAAAEABMZxOEZx5kMunOHhUZYj7Rqos+h7ONRKPQMiIoQ/EsCLYWSiwauep51vBGqIcuZho\nNT/WBdSHQMzjbNz7JAp6AAAAAAECAwQF\n-----END OPENSSH PRIVATE KEY-----\n"},"firstDisk":21474836480,"withoutDns":false,"joinedWith":"1.33.4"},"host":"default","pool":"labcluster","maker":"5c8b57fe8071","built":true,"sealed":false,"restarts":{"annotation":null,"cluster":null},"stoppingSince":null,"startDue":true,"interrupted":false,"restores":{"ids":[],"pending":null,"last":null,"count":0}}'
  type: Opaque
- apiVersion: v1
  data:
    tls.crt: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJaekNDQVE2Z0F3SUJBZ0lVQXozRkZWT1llSDdZc3pOY0o3cC84RHVIMzY4d0NnWUlLb1pJemowRUF3SXcKRWpFUU1BNEdBMVVFQXd3SFpYUmpaQzFqWVRBZUZ3MHlOakV5TWpReE9EVTRNekZhRncwek5qRXlNakl4T0RVNApNekZhTUJJeEVEQU9CZ05WQkFNTUIyVjBZMlF0WTJFd1dUQVRCZ2NxaGtqT1BRSUJCZ2dxaGtqT1BRTUJCd05DCkFBUjdWdFluVGFwTFZ0T1FKRThGb3ZZdG52ZVNlblU2c2RMVWFvVE1EVGJNMmdHUDkxZ0tCQm9FT2RyVlFkQlIKbGp1alNkYjRDS0g5NlFtRWxsQzUwN1M0bzBJd1FEQU9CZ05WSFE4QkFmOEVCQU1DQW9Rd0hRWURWUjBPQkJZRQpGUE9Ca3liLzk2akhPeTdaSVlhOGJGU1NZYVUvTUE4R0ExVWRFd0VCL3dRRk1BTUJBZjh3Q2dZSUtvWkl6ajBFCkF3SURSd0F3UkFJZ0sxMndDT2cwaFlPbi95RFVLUW5qdlN3OUh4RkpxT2FBRnRTMkk5R0JBV2tDSUE4R1poTGIKZHJUdTJYelhSelI5VW1XbFRoSWlqUXIvOVNqdkgyTFBUOVRFCi0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS0K
    tls.key: LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tCk1JR0hBZ0VBTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSEJHMHdhd0lCQVFRZzVWbEtTaXdCT1gxQ3BUdFMKME01MTlMYkRyQkI1bVloRm0rbzhHM3I4MU9PaFJBTkNBQVI3VnRZblRhcExWdE9RSkU4Rm92WXRudmVTZW5VNgpzZExVYW9UTURUYk0yZ0dQOTFnS0JCb0VPZHJWUWRCUmxqdWpTZGI0Q0tIOTZRbUVsbEM1MDdTNAotLS0tLUVORCBQUklWQVRFIEtFWS0tLS0tCg==
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T18:58:31Z
    labels:
      app.kubernetes.io/managed-by: labcluster
      labcluster.dev/cluster: dev
    name: dev-etcd
    namespace: default
    resourceVersion: '284'
    uid: d5085a3d-6dea-4da8-bfc5-3525c1e64905
  type: Opaque
- apiVersion: v1
  data:
    direct: YXBpVmVyc2lvbjogdjEKY2x1c3RlcnM6Ci0gY2x1c3RlcjoKICAgIGNlcnRpZmljYXRlLWF1dGhvcml0eS1kYXRhOiBMUzB0TFMxQ1JVZEpUaUJEUlZKVVNVWkpRMEZVUlMwdExTMHRDazFKU1VKaVZFTkRRVkpUWjBGM1NVSkJaMGxWWkRCMWRtRlhRVU5CVEhaVmIzazJUbmN3WVU5bWFsVm9ibU5GZDBObldVbExiMXBKZW1vd1JVRjNTWGNLUmxSRlZFMUNSVWRCTVZWRlFYZDNTMkV6Vm1sYVdFcDFXbGhTYkdONlFXVkdkekI1VG1wRmVVMXFVWGhQUkZVMFRYcEdZVVozTUhwT2FrVjVUV3BKZUFwUFJGVTBUWHBHWVUxQ1ZYaEZla0ZTUW1kT1ZrSkJUVTFEYlhReFdXMVdlV0p0VmpCYVdFMTNWMVJCVkVKblkzRm9hMnBQVUZGSlFrSm5aM0ZvYTJwUENsQlJUVUpDZDA1RFFVRlVTSFZtYUVWV1FtVndXbWR2TVVKb05rdzVOSGhHUTFOc0wxRk5WSEJvTmtsT2JIWkRZMEpqTkRjd2VreGxlVlkxU0RWM2Ewd0taV0pyTTIxVWRHMVlWRk0yTjA1alNsUkVZMGxrTm1zek1YUm9RV2hwTlhsdk1FbDNVVVJCVDBKblRsWklVVGhDUVdZNFJVSkJUVU5CYjFGM1NGRlpSQXBXVWpCUFFrSlpSVVpHUjI5VGFFaG5lWFJaU0ZGR1dUWXhiblZ6U0dkSU56WktVM1pOUVRoSFFURlZaRVYzUlVJdmQxRkdUVUZOUWtGbU9IZERaMWxKQ2t0dldrbDZhakJGUVhkSlJGSjNRWGRTUVVsblRTc3dhV3RuSzNBME9EbDZXa0pVVmxCRmFHVkxVbFpzTUM5S1JUazBRekkzT0RsdFNFMDFWMWgwT0VNS1NVSnhOakJtWTBaWlIxQkdkbFFyTVdac05Ya3dWSEpKZDJ4WWMxQjRjM2R4UXpGbVdrc3lLMjltUkZrS0xTMHRMUzFGVGtRZ1EwVlNWRWxHU1VOQlZFVXRMUzB0TFFvPQogICAgc2VydmVyOiBodHRwczovLzE5Mi4xNjguMTAwLjI6NjQ0MwogICAgdGxzLXNlcnZlci1uYW1lOiBrdWJlcm5ldGVzCiAgbmFtZTogZGV2CmNvbnRleHRzOgotIGNvbnRleHQ6CiAgICBjbHVzdGVyOiBkZXYKICAgIHVzZXI6IGRldi1hZG1pbgogIG5hbWU6IGRldi1hZG1pbkBkZXYKY3VycmVudC1jb250ZXh0OiBkZXYtYWRtaW5AZGV2CmtpbmQ6IENvbmZpZwp1c2VyczoKLSBuYW1lOiBkZXYtYWRtaW4KICB1c2VyOgogICAgY2xpZW50LWNlcnRpZmljYXRlLWRhdGE6IExTMHRMUzFDUlVkSlRpQkRSVkpVU1VaSlEwRlVSUzB0TFMwdENrMUpTVUpqVkVORFFWSnBaMEYzU1VKQlowbFZZVkpLVDFSdUsxZ3pkVmgyZDAxcUx6Vldiakl3TUVaV1VXVTBkME5uV1VsTGIxcEplbW93UlVGM1NYY0tSbFJGVkUxQ1JVZEJNVlZGUVhkM1MyRXpWbWxhV0VwMVdsaFNiR042UVdWR2R6QjVUbXBGZVUxcVVYaFBWRUV3VFdwV1lVWjNNSGxPZWtWNVRXcFZlQXBQVkVFd1RXcFdZVTFFVVhoSFZFRllRbWRPVmtKQlRVMUZSM1F4V1cxV2VXSnRWakJhV0UxMFdWZFNkR0ZYTkhoR2VrRldRbWRPVmtKQmIwMUViazQxQ21NelVteGlWSEIwV1ZoT01GcFlTbnBOUm10M1JYZFpTRXR2V2tsNmFqQkRRVkZaU1V0dldrbDZhakJFUVZGalJGRm5RVVUzTUZJNWR6ZERlRFZIVHpjS1pUVXdhVmQ2TUhCMFpHMVBiR1JEWVdObVkzSkNiVlExTUN0TVIwdENSRFJ4UjFock0yMUNUMlI0SzBsemRHb3dRa2RXVVhWWVoxa3ZaREl6WW1jelJ3cDNaRU5FTkROWFVUSmhUVzVOUTFWM1JHZFpSRlpTTUZCQlVVZ3ZRa0ZSUkVGblpVRk5RazFIUVRGVlpFcFJVVTFOUVc5SFEwTnpSMEZSVlVaQ2QwMURDazFCYjBkRFEzRkhVMDAwT1VKQlRVTkJNR05CVFVWUlEwbERNMEZGVW1kMFkwUlllVEJTTDBoVmIwNTNUWFJXY3pWNGMxTTJRVVZQVkRFMFEzaGlObWNLYWxWek9FRnBRbko0YW5GUWMwcHdhbGR0ZFdaWlZUUXZiMU5PY0dsTlpFNDRaakZ6YVUwd2FXSkhUV1ZwWVU1cU4zYzlQUW90TFMwdExVVk9SQ0JEUlZKVVNVWkpRMEZVUlMwdExTMHRDZz09CiAgICBjbGllbnQta2V5LWRhdGE6IExTMHRMUzFDUlVkSlRpQlFVa2xXUVZSRklFdEZXUzB0TFMwdENrMUpSMGhCWjBWQlRVSk5SMEo1Y1VkVFRUUTVRV2RGUjBORGNVZFRUVFE1UVhkRlNFSkhNSGRoZDBsQ1FWRlJaMGxxY1hCRmVqQnRTWFJqVDNKVU1GWUtTSGQ1Y201aU1TOVVWR2h3VUhSVVVISk1kRWxsWjJ4U1dscERhRkpCVGtOQlFWUjJVa2d6UkhOTVNHdFpOM1EzYmxOS1lsQlRiVEV5V1RaV01FcHdlQW81ZVhOSFdsQnVWRFJ6V1c5RlVHbHZXbVZVWlZsRk5UTklOR2w1TWxCUlJWcFdRelZsUW1vNU0ySmtkVVJqWWtJd1NWQnFaRnBFV2dvdExTMHRMVVZPUkNCUVVrbFdRVlJGSUV0RldTMHRMUzB0Q2c9PQo=
    value: YXBpVmVyc2lvbjogdjEKY2x1c3RlcnM6Ci0gY2x1c3RlcjoKICAgIGNlcnRpZmljYXRlLWF1dGhvcml0eS1kYXRhOiBMUzB0TFMxQ1JVZEpUaUJEUlZKVVNVWkpRMEZVUlMwdExTMHRDazFKU1VKaVZFTkRRVkpUWjBGM1NVSkJaMGxWWkRCMWRtRlhRVU5CVEhaVmIzazJUbmN3WVU5bWFsVm9ibU5GZDBObldVbExiMXBKZW1vd1JVRjNTWGNLUmxSRlZFMUNSVWRCTVZWRlFYZDNTMkV6Vm1sYVdFcDFXbGhTYkdONlFXVkdkekI1VG1wRmVVMXFVWGhQUkZVMFRYcEdZVVozTUhwT2FrVjVUV3BKZUFwUFJGVTBUWHBHWVUxQ1ZYaEZla0ZTUW1kT1ZrSkJUVTFEYlhReFdXMVdlV0p0VmpCYVdFMTNWMVJCVkVKblkzRm9hMnBQVUZGSlFrSm5aM0ZvYTJwUENsQlJUVUpDZDA1RFFVRlVTSFZtYUVWV1FtVndXbWR2TVVKb05rdzVOSGhHUTFOc0wxRk5WSEJvTmtsT2JIWkRZMEpqTkRjd2VreGxlVlkxU0RWM2Ewd0taV0pyTTIxVWRHMVlWRk0yTjA1alNsUkVZMGxrTm1zek1YUm9RV2hwTlhsdk1FbDNVVVJCVDBKblRsWklVVGhDUVdZNFJVSkJUVU5CYjFGM1NGRlpSQXBXVWpCUFFrSlpSVVpHUjI5VGFFaG5lWFJaU0ZGR1dUWXhiblZ6U0dkSU56WktVM1pOUVRoSFFURlZaRVYzUlVJdmQxRkdUVUZOUWtGbU9IZERaMWxKQ2t0dldrbDZhakJGUVhkSlJGSjNRWGRTUVVsblRTc3dhV3RuSzNBME9EbDZXa0pVVmxCRmFHVkxVbFpzTUM5S1JUazBRekkzT0RsdFNFMDFWMWgwT0VNS1NVSnhOakJtWTBaWlIxQkdkbFFyTVdac05Ya3dWSEpKZDJ4WWMxQjRjM2R4UXpGbVdrc3lLMjltUkZrS0xTMHRMUzFGVGtRZ1EwVlNWRWxHU1VOQlZFVXRMUzB0TFFvPQogICAgc2VydmVyOiBodHRwczovLzEyNy4wLjAuMToxNjQ0MwogICAgdGxzLXNlcnZlci1uYW1lOiBrdWJlcm5ldGVzCiAgbmFtZTogZGV2CmNvbnRleHRzOgotIGNvbnRleHQ6CiAgICBjbHVzdGVyOiBkZXYKICAgIHVzZXI6IGRldi1hZG1pbgogIG5hbWU6IGRldi1hZG1pbkBkZXYKY3VycmVudC1jb250ZXh0OiBkZXYtYWRtaW5AZGV2CmtpbmQ6IENvbmZpZwp1c2VyczoKLSBuYW1lOiBkZXYtYWRtaW4KICB1c2VyOgogICAgY2xpZW50LWNlcnRpZmljYXRlLWRhdGE6IExTMHRMUzFDUlVkSlRpQkRSVkpVU1VaSlEwRlVSUzB0TFMwdENrMUpTVUpqVkVORFFWSnBaMEYzU1VKQlowbFZZVkpLVDFSdUsxZ3pkVmgyZDAxcUx6Vldiakl3TUVaV1VXVTBkME5uV1VsTGIxcEplbW93UlVGM1NYY0tSbFJGVkUxQ1JVZEJNVlZGUVhkM1MyRXpWbWxhV0VwMVdsaFNiR042UVdWR2R6QjVUbXBGZVUxcVVYaFBWRUV3VFdwV1lVWjNNSGxPZWtWNVRXcFZlQXBQVkVFd1RXcFdZVTFFVVhoSFZFRllRbWRPVmtKQlRVMUZSM1F4V1cxV2VXSnRWakJhV0UxMFdWZFNkR0ZYTkhoR2VrRldRbWRPVmtKQmIwMUViazQxQ21NelVteGlWSEIwV1ZoT01GcFlTbnBOUm10M1JYZFpTRXR2V2tsNmFqQkRRVkZaU1V0dldrbDZhakJFUVZGalJGRm5RVVUzTUZJNWR6ZERlRFZIVHpjS1pUVXdhVmQ2TUhCMFpHMVBiR1JEWVdObVkzSkNiVlExTUN0TVIwdENSRFJ4UjFock0yMUNUMlI0SzBsemRHb3dRa2RXVVhWWVoxa3ZaREl6WW1jelJ3cDNaRU5FTkROWFVUSmhUVzVOUTFWM1JHZFpSRlpTTUZCQlVVZ3ZRa0ZSUkVGblpVRk5RazFIUVRGVlpFcFJVVTFOUVc5SFEwTnpSMEZSVlVaQ2QwMURDazFCYjBkRFEzRkhVMDAwT1VKQlRVTkJNR05CVFVWUlEwbERNMEZGVW1kMFkwUlllVEJTTDBoVmIwNTNUWFJXY3pWNGMxTTJRVVZQVkRFMFEzaGlObWNLYWxWek9FRnBRbko0YW5GUWMwcHdhbGR0ZFdaWlZUUXZiMU5PY0dsTlpFNDRaakZ6YVUwd2FXSkhUV1ZwWVU1cU4zYzlQUW90TFMwdExVVk9SQ0JEUlZKVVNVWkpRMEZVUlMwdExTMHRDZz09CiAgICBjbGllbnQta2V5LWRhdGE6IExTMHRMUzFDUlVkSlRpQlFVa2xXUVZSRklFdEZXUzB0TFMwdENrMUpSMGhCWjBWQlRVSk5SMEo1Y1VkVFRUUTVRV2RGUjBORGNVZFRUVFE1UVhkRlNFSkhNSGRoZDBsQ1FWRlJaMGxxY1hCRmVqQnRTWFJqVDNKVU1GWUtTSGQ1Y201aU1TOVVWR2h3VUhSVVVISk1kRWxsWjJ4U1dscERhRkpCVGtOQlFWUjJVa2d6UkhOTVNHdFpOM1EzYmxOS1lsQlRiVEV5V1RaV01FcHdlQW81ZVhOSFdsQnVWRFJ6V1c5RlVHbHZXbVZVWlZsRk5UTklOR2w1TWxCUlJWcFdRelZsUW1vNU0ySmtkVVJqWWtJd1NWQnFaRnBFV2dvdExTMHRMVVZPUkNCUVVrbFdRVlJGSUV0RldTMHRMUzB0Q2c9PQo=
  kind: Secret
  metadata:
    annotations:
      labcluster.dev/made-from: 999dd7c5fc42750c230203f2bffeeba5
      labcluster.dev/renew-after: 2027-06-26T07:04:25Z
    creationTimestamp: 2026-12-25T19:04:25Z
    labels:
      app.kubernetes.io/managed-by: labcluster
      labcluster.dev/cluster: dev
    name: dev-kubeconfig
    namespace: default
    resourceVersion: '379'
    uid: 7ef66856-3e00-4687-8297-1ba1cd5cf309
  type: Opaque
- apiVersion: v1
  data:
    tls.crt: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJkakNDQVJ5Z0F3SUJBZ0lVUW83ay9qOVdMeHhaNDc0eWRSS3B4TUhadzRrd0NnWUlLb1pJemowRUF3SXcKR1RFWE1CVUdBMVVFQXd3T1puSnZiblF0Y0hKdmVIa3RZMkV3SGhjTk1qWXhNakkwTVRnMU9ETXhXaGNOTXpZeApNakl5TVRnMU9ETXhXakFaTVJjd0ZRWURWUVFEREE1bWNtOXVkQzF3Y205NGVTMWpZVEJaTUJNR0J5cUdTTTQ5CkFnRUdDQ3FHU000OUF3RUhBMElBQkluYUZqeloxQTMxZ3FOemtnQ3ZFYitMRXQrWGhhS2xFbjlIbHluUldZTHIKdDQ5TG9HcUYyN0xJck9wU3NtZE9mbDB5U1ZMMCtKQnpJK3djYXBacFh0S2pRakJBTUE0R0ExVWREd0VCL3dRRQpBd0lDaERBZEJnTlZIUTRFRmdRVS95bzJZOXZ6MmtZY201ckN2dmR5NnVoTVc5UXdEd1lEVlIwVEFRSC9CQVV3CkF3RUIvekFLQmdncWhrak9QUVFEQWdOSUFEQkZBaUVBL0FKOFlkUEpFbHhBWmNpRGVhcWhQdHRGV0t3SENYR1oKUXZuWjUzSWNTdXNDSUc5MTdGeEdXZ294MGFrcnhPNTh2QWRZMmhKcENXa3k4L0hTekRVbFRqR0QKLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=
    tls.key: LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tCk1JR0hBZ0VBTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSEJHMHdhd0lCQVFRZ1JGMzJNeVFqK3cxK3BPVFEKTkl6Q2Y1UFZsVllmODNvaU9zdTF4L3drSXZ5aFJBTkNBQVNKMmhZODJkUU45WUtqYzVJQXJ4Ry9peExmbDRXaQpwUkovUjVjcDBWbUM2N2VQUzZCcWhkdXl5S3pxVXJKblRuNWRNa2xTOVBpUWN5UHNIR3FXYVY3UwotLS0tLUVORCBQUklWQVRFIEtFWS0tLS0tCg==
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T18:58:31Z
    labels:
      app.kubernetes.io/managed-by: labcluster
      labcluster.dev/cluster: dev
    name: dev-proxy
    namespace: default
    resourceVersion: '285'
    uid: 865aa79a-ed3e-4457-a7ab-55a8d6f940e1
  type: Opaque
- apiVersion: v1
  data:
    tls.crt: LS0tLS1CRUdJTiBQVUJMSUMgS0VZLS0tLS0KTUZrd0V3WUhLb1pJemowQ0FRWUlLb1pJemowREFRY0RRZ0FFU1NZTjJCTDhnSk9zemFHenY4NkcrZDc0RnlYeQp1bElHTERydjJqTTVkRkdoU2hoQ1RySjF2QUptY0ZHL3NZQm11ejNSS0FuS1BteWtBR1dsa09aaTF3PT0KLS0tLS1FTkQgUFVCTElDIEtFWS0tLS0tCg==
    tls.key: LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tCk1JR0hBZ0VBTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSEJHMHdhd0lCQVFRZzhxQlMvNEtYNWxSaE5YZkUKWG95WER5UjJoUGZmc3ZvbVNxMTBDQTVFbFpTaFJBTkNBQVJKSmczWUV2eUFrNnpOb2JPL3pvYjUzdmdYSmZLNgpVZ1lzT3UvYU16bDBVYUZLR0VKT3NuVzhBbVp3VWIreGdHYTdQZEVvQ2NvK2JLUUFaYVdRNW1MWAotLS0tLUVORCBQUklWQVRFIEtFWS0tLS0tCg==
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T18:58:31Z
    labels:
      app.kubernetes.io/managed-by: labcluster
      labcluster.dev/cluster: dev
    name: dev-sa
    namespace: default
    resourceVersion: '286'
    uid: ba4074e7-88c4-46e5-9bac-efc8aabe254e
  type: Opaque
- apiVersion: v1
  data:
    ssh-privatekey: LS0tLS1CRUdJTiBPUEVOU1NIIFBSSVZBVEUgS0VZLS0tLS0KYjNCbGJuTnphQzFyWlhrdGRqRUFBQUFBQkc1dmJtVUFBQUFFYm05dVpRQUFBQUFBQUFBQkFBQUFNd0FBQUF0emMyZ3RaVwpReU5UVXhPUUFBQUNCN01YVVVrMXJ6czlNTUdQdlJLWXk5WUhhR0Z1ckNZZnE3NlJlV0Z6aU9vUUFBQUlnVlQza0lGVTk1CkNBQUFBQXR6YzJndFpXUXlOVFV4T1FBQUFDQjdNWFVVazFyenM5TU1HUHZSS1l5OVlIYUdGdXJDWWZxNzZSZVdGemlPb1EKQUFBRUR4bGVFSGJzUzRtRnd1bjBNMXB5MmNJam00eFVPekI1bjVvVlZGZTd4NFVYc3hkUlNUV3ZPejB3d1krOUVwakwxZwpkb1lXNnNKaCtydnBGNVlYT0k2aEFBQUFBQUVDQXdRRgotLS0tLUVORCBPUEVOU1NIIFBSSVZBVEUgS0VZLS0tLS0K
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T18:58:31Z
    labels:
      app.kubernetes.io/managed-by: labcluster
      labcluster.dev/cluster: dev
    name: dev-ssh
    namespace: default
    resourceVersion: '287'
    uid: d7567bfb-b0c8-4897-ae52-46e54022e963
  type: Opaque
- apiVersion: v1
  data: null
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T18:58:21Z
    labels:
      app.kubernetes.io/managed-by: labcluster
      labcluster.dev/cluster: dev
    name: dev-state
    namespace: default
    resourceVersion: '732'
    uid: f82f1ccd-1b19-4b9d-84de-4ea3dd50f54e
  stringData:
    state: '{"version":1,"id":"de1a06a2","manager":"5c8b57fe8071","contents":{"host":"default","endpoint":{"host":"192.168.100.2","port":6443,"held":true},"kubernetesVersion":"1.33.4","image":"test-node","bases":{"default":{"test-node":"base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2"}},"roster":{"members":[{"name":"dev-cp-0","node":"dev-cp-0","pool":"cp","index":0,"address":"192.168.100.3/24","mac":"52:54:21:f2:b3:b2","podCIDR":"10.244.0.0/24","host":"default","incarnation":1,"standing":"Joined","make":{"version":"1.33.4","base":"base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2","size":"be37c736764b"},"leaving":false},{"name":"dev-worker-0","node":"dev-worker-0","pool":"worker","index":0,"address":"192.168.100.10/24","mac":"52:54:83:d4:e0:f9","podCIDR":"10.244.1.0/24","host":"default","incarnation":2,"standing":"Joined","make":{"version":"1.33.4","base":"base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2","size":"2943f7e736ec"},"leaving":false}],"init":"Done","incarnations":2,"standIn":false,"upgradedTo":null,"replacements":[]},"applied":{}},"subnet":"192.168.100.0/24","relayPort":16443,"registered":false,"hasBeenReady":true,"born":1798225097,"warnedOf":null,"inherited":null,"restores":{"ids":["1"],"pending":null,"last":{"snapshot":"before","id":"1"},"count":1},"fork":null}'
  type: Opaque
- apiVersion: v1
  data: null
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T18:58:32Z
    labels:
      app.kubernetes.io/managed-by: labcluster
      labcluster.dev/cluster: dev
    name: dev-worker-0.labnode
    namespace: default
    resourceVersion: '780'
    uid: 385feb3c-14c9-43d1-91ef-cb679a5bc7cd
  stringData:
    state: '{"version":1,"id":"d4e4fe60","manager":"5c8b57fe8071","guest":{"keys":{"host":"-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\nQyNTUxOQAAACD3ndvMaETf3wYeKSS/XK4XA0f9TXVhLJLiNQBghO4WAgAAAIjZcs4I2XLO\nCAAAAAtzc2gtZWQyNTUxOQAAACD3ndvMaETf3wYeKSS/XK4XA0f9TXVhLJLiNQBghO4WAg\nAAAEC25p67NkztTB9YFQW2TNVsDKwExDGA3Rl0cHB1uZDUPved28xoRN/fBh4pJL9crhcD\nR/1NdWEskuI1AGCE7hYCAAAAAAECAwQF\n-----END OPENSSH PRIVATE KEY-----\n","client":"-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\nQyNTUxOQAAACCniggYSKcomrstrXEfio0R13mRWrKsF31XM5Euu6MntgAAAIgmBB6BJgQe\ngQAAAAtzc2gtZWQyNTUxOQAAACCniggYSKcomrstrXEfio0R13mRWrKsF31XM5Euu6Mntg\nAAAEBK3Siycpj7QkCJR5QmBqZCODoa2r0yg6KQsCvCbXaeHaeKCBhIpyiauy2tcR+KjRHX\neZFasqwXfVczkS67oye2AAAAAAECAwQF\n-----END OPENSSH PRIVATE KEY-----\n"},"firstDisk":21474836480,"withoutDns":false,"joinedWith":"1.33.4"},"host":"default","pool":"labcluster","maker":"5c8b57fe8071","built":true,"sealed":false,"restarts":{"annotation":null,"cluster":null},"stoppingSince":null,"startDue":true,"interrupted":false,"restores":{"ids":[],"pending":null,"last":null,"count":0}}'
  type: Opaque
- apiVersion: v1
  data: null
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T18:58:21Z
    labels:
      app.kubernetes.io/managed-by: labcluster
      labcluster.dev/cluster: dev
    name: dev.labnetwork
    namespace: default
    resourceVersion: '243'
    uid: 9b41fab2-1fe8-4ff5-93ba-46d95add5c8e
  stringData:
    state: '{"version":1,"id":"f82a1977","manager":"5c8b57fe8071"}'
  type: Opaque
- apiVersion: v1
  data:
    tls.crt: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJiVENDQVJTZ0F3SUJBZ0lVZDB1dmFXQUNBTHZVb3k2TncwYU9malVobmNFd0NnWUlLb1pJemowRUF3SXcKRlRFVE1CRUdBMVVFQXd3S2EzVmlaWEp1WlhSbGN6QWVGdzB5TmpFeU1qUXhPRFU0TXpGYUZ3MHpOakV5TWpJeApPRFU0TXpGYU1CVXhFekFSQmdOVkJBTU1DbXQxWW1WeWJtVjBaWE13V1RBVEJnY3Foa2pPUFFJQkJnZ3Foa2pPClBRTUJCd05DQUFUSHVmaEVWQmVwWmdvMUJoNkw5NHhGQ1NsL1FNVHBoNklObHZDY0JjNDcwekxleVY1SDV3a0wKZWJrM21UdG1YVFM2N05jSlREY0lkNmszMXRoQWhpNXlvMEl3UURBT0JnTlZIUThCQWY4RUJBTUNBb1F3SFFZRApWUjBPQkJZRUZGR29TaEhneXRZSFFGWTYxbnVzSGdINzZKU3ZNQThHQTFVZEV3RUIvd1FGTUFNQkFmOHdDZ1lJCktvWkl6ajBFQXdJRFJ3QXdSQUlnTSswaWtnK3A0ODl6WkJUVlBFaGVLUlZsMC9KRTk0QzI3ODltSE01V1h0OEMKSUJxNjBmY0ZZR1BGdlQrMWZsNXkwVHJJd2xYc1B4c3dxQzFmWksyK29mRFkKLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=
    tls.key: LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tCk1JR0hBZ0VBTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSEJHMHdhd0lCQVFRZ0VFZ082RXFqSFJqcFBYVUsKNkYyNnlXM0FpdzJaUm5FYXhCcytDd24valRDaFJBTkNBQVRIdWZoRVZCZXBaZ28xQmg2TDk0eEZDU2wvUU1UcApoNklObHZDY0JjNDcwekxleVY1SDV3a0xlYmszbVR0bVhUUzY3TmNKVERjSWQ2azMxdGhBaGk1eQotLS0tLUVORCBQUklWQVRFIEtFWS0tLS0tCg==
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T19:36:06Z
    labels:
      app.kubernetes.io/managed-by: labcluster
      labcluster.dev/cluster: fork
    name: fork-ca
    namespace: default
    resourceVersion: '793'
    uid: 08ef5212-889d-486b-9266-124ff9ffe835
  type: Opaque
- apiVersion: v1
  data: null
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T19:36:08Z
    labels:
      app.kubernetes.io/managed-by: labcluster
      labcluster.dev/cluster: fork
    name: fork-cp-0.labnode
    namespace: default
    resourceVersion: '879'
    uid: 0fe84176-a1c2-4bdb-b18f-15b6b504c0be
  stringData:
    state: '{"version":1,"id":"0c58f936","manager":"5c8b57fe8071","guest":{"keys":{"host":"-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\nQyNTUxOQAAACDIfbu4OVDa/PnHJ7YvLusAugeqcruzJToowHCXV9DoOgAAAIhsE2V3bBNl\ndwAAAAtzc2gtZWQyNTUxOQAAACDIfbu4OVDa/PnHJ7YvLusAugeqcruzJToowHCXV9DoOg\nAAAEAdoUPj4fd1BbiEaCJxY285+9KpC8T2lhnAFIc/ppLsp8h9u7g5UNr8+ccnti8u6wC6\nB6pyu7MlOijAcJdX0Og6AAAAAAECAwQF\n-----END OPENSSH PRIVATE KEY-----\n","client":"-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\nQyNTUxOQAAACAi2FkosGrnqedbwRqiHLmYaDU/1gXUh0DM42zc+yQKegAAAIj5RECN+URA\njQAAAAtzc2gtZWQyNTUxOQAAACAi2FkosGrnqedbwRqiHLmYaDU/1gXUh0DM42zc+yQKeg\nAAAEABMZxOEZx5kMunOHhUZYj7Rqos+h7ONRKPQMiIoQ/EsCLYWSiwauep51vBGqIcuZho\nNT/WBdSHQMzjbNz7JAp6AAAAAAECAwQF\n-----END OPENSSH PRIVATE KEY-----\n"},"firstDisk":21474836480,"withoutDns":false,"joinedWith":"1.33.4"},"host":"default","pool":"labcluster","maker":"5c8b57fe8071","built":true,"sealed":false,"restarts":{"annotation":null,"cluster":null},"stoppingSince":null,"startDue":true,"interrupted":false,"restores":{"ids":[],"pending":null,"last":null,"count":0}}'
  type: Opaque
- apiVersion: v1
  data:
    tls.crt: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJaekNDQVE2Z0F3SUJBZ0lVQXozRkZWT1llSDdZc3pOY0o3cC84RHVIMzY4d0NnWUlLb1pJemowRUF3SXcKRWpFUU1BNEdBMVVFQXd3SFpYUmpaQzFqWVRBZUZ3MHlOakV5TWpReE9EVTRNekZhRncwek5qRXlNakl4T0RVNApNekZhTUJJeEVEQU9CZ05WQkFNTUIyVjBZMlF0WTJFd1dUQVRCZ2NxaGtqT1BRSUJCZ2dxaGtqT1BRTUJCd05DCkFBUjdWdFluVGFwTFZ0T1FKRThGb3ZZdG52ZVNlblU2c2RMVWFvVE1EVGJNMmdHUDkxZ0tCQm9FT2RyVlFkQlIKbGp1alNkYjRDS0g5NlFtRWxsQzUwN1M0bzBJd1FEQU9CZ05WSFE4QkFmOEVCQU1DQW9Rd0hRWURWUjBPQkJZRQpGUE9Ca3liLzk2akhPeTdaSVlhOGJGU1NZYVUvTUE4R0ExVWRFd0VCL3dRRk1BTUJBZjh3Q2dZSUtvWkl6ajBFCkF3SURSd0F3UkFJZ0sxMndDT2cwaFlPbi95RFVLUW5qdlN3OUh4RkpxT2FBRnRTMkk5R0JBV2tDSUE4R1poTGIKZHJUdTJYelhSelI5VW1XbFRoSWlqUXIvOVNqdkgyTFBUOVRFCi0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS0K
    tls.key: LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tCk1JR0hBZ0VBTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSEJHMHdhd0lCQVFRZzVWbEtTaXdCT1gxQ3BUdFMKME01MTlMYkRyQkI1bVloRm0rbzhHM3I4MU9PaFJBTkNBQVI3VnRZblRhcExWdE9RSkU4Rm92WXRudmVTZW5VNgpzZExVYW9UTURUYk0yZ0dQOTFnS0JCb0VPZHJWUWRCUmxqdWpTZGI0Q0tIOTZRbUVsbEM1MDdTNAotLS0tLUVORCBQUklWQVRFIEtFWS0tLS0tCg==
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T19:36:06Z
    labels:
      app.kubernetes.io/managed-by: labcluster
      labcluster.dev/cluster: fork
    name: fork-etcd
    namespace: default
    resourceVersion: '794'
    uid: bcf81ccb-cd1f-40fa-a4a5-201868ee5d0f
  type: Opaque
- apiVersion: v1
  data:
    value: YXBpVmVyc2lvbjogdjEKY2x1c3RlcnM6Ci0gY2x1c3RlcjoKICAgIGNlcnRpZmljYXRlLWF1dGhvcml0eS1kYXRhOiBMUzB0TFMxQ1JVZEpUaUJEUlZKVVNVWkpRMEZVUlMwdExTMHRDazFKU1VKaVZFTkRRVkpUWjBGM1NVSkJaMGxWWkRCMWRtRlhRVU5CVEhaVmIzazJUbmN3WVU5bWFsVm9ibU5GZDBObldVbExiMXBKZW1vd1JVRjNTWGNLUmxSRlZFMUNSVWRCTVZWRlFYZDNTMkV6Vm1sYVdFcDFXbGhTYkdONlFXVkdkekI1VG1wRmVVMXFVWGhQUkZVMFRYcEdZVVozTUhwT2FrVjVUV3BKZUFwUFJGVTBUWHBHWVUxQ1ZYaEZla0ZTUW1kT1ZrSkJUVTFEYlhReFdXMVdlV0p0VmpCYVdFMTNWMVJCVkVKblkzRm9hMnBQVUZGSlFrSm5aM0ZvYTJwUENsQlJUVUpDZDA1RFFVRlVTSFZtYUVWV1FtVndXbWR2TVVKb05rdzVOSGhHUTFOc0wxRk5WSEJvTmtsT2JIWkRZMEpqTkRjd2VreGxlVlkxU0RWM2Ewd0taV0pyTTIxVWRHMVlWRk0yTjA1alNsUkVZMGxrTm1zek1YUm9RV2hwTlhsdk1FbDNVVVJCVDBKblRsWklVVGhDUVdZNFJVSkJUVU5CYjFGM1NGRlpSQXBXVWpCUFFrSlpSVVpHUjI5VGFFaG5lWFJaU0ZGR1dUWXhiblZ6U0dkSU56WktVM1pOUVRoSFFURlZaRVYzUlVJdmQxRkdUVUZOUWtGbU9IZERaMWxKQ2t0dldrbDZhakJGUVhkSlJGSjNRWGRTUVVsblRTc3dhV3RuSzNBME9EbDZXa0pVVmxCRmFHVkxVbFpzTUM5S1JUazBRekkzT0RsdFNFMDFWMWgwT0VNS1NVSnhOakJtWTBaWlIxQkdkbFFyTVdac05Ya3dWSEpKZDJ4WWMxQjRjM2R4UXpGbVdrc3lLMjltUkZrS0xTMHRMUzFGVGtRZ1EwVlNWRWxHU1VOQlZFVXRMUzB0TFFvPQogICAgc2VydmVyOiBodHRwczovLzEyNy4wLjAuMToxNjQ0NAogICAgdGxzLXNlcnZlci1uYW1lOiAwMWRmMmU1Zi5mb3JrLmxhYmNsdXN0ZXIuaW50ZXJuYWwKICBuYW1lOiBmb3JrCmNvbnRleHRzOgotIGNvbnRleHQ6CiAgICBjbHVzdGVyOiBmb3JrCiAgICB1c2VyOiBmb3JrLWFkbWluCiAgbmFtZTogZm9yay1hZG1pbkBmb3JrCmN1cnJlbnQtY29udGV4dDogZm9yay1hZG1pbkBmb3JrCmtpbmQ6IENvbmZpZwp1c2VyczoKLSBuYW1lOiBmb3JrLWFkbWluCiAgdXNlcjoKICAgIGNsaWVudC1jZXJ0aWZpY2F0ZS1kYXRhOiBMUzB0TFMxQ1JVZEpUaUJEUlZKVVNVWkpRMEZVUlMwdExTMHRDazFKU1VKamFrTkRRVkpwWjBGM1NVSkJaMGxWVHpWcGIydHRTbk5ET1dnd1VYWnZRM1p4Vm5Rd1ZEQXlSVlJuZDBObldVbExiMXBKZW1vd1JVRjNTWGNLUmxSRlZFMUNSVWRCTVZWRlFYZDNTMkV6Vm1sYVdFcDFXbGhTYkdONlFXVkdkekI1VG1wRmVVMXFVWGhQVkUweVRWUmFZVVozTUhsT2VrVjVUV3BWZUFwUFZFMHlUVlJhWVUxRVVYaEhWRUZZUW1kT1ZrSkJUVTFGUjNReFdXMVdlV0p0VmpCYVdFMTBXVmRTZEdGWE5IaEdla0ZXUW1kT1ZrSkJiMDFFYms0MUNtTXpVbXhpVkhCMFdWaE9NRnBZU25wTlJtdDNSWGRaU0V0dldrbDZhakJEUVZGWlNVdHZXa2w2YWpCRVFWRmpSRkZuUVVWRlFWb3pibWQyU1hRMU1ITUtlV2Q2VlUxb1NYUkZSMmhOTjBaQlJFWk9OV2RRTUhSa1NWbHZVVmxVUjB0a1dHNHdOamxuUW5sS2FuRlJOamhIWmpWbmRtWTROMHMzUkhoUWVFVjVNUXAxTVhOWVEwWkdXa0ZMVFc1TlExVjNSR2RaUkZaU01GQkJVVWd2UWtGUlJFRm5aVUZOUWsxSFFURlZaRXBSVVUxTlFXOUhRME56UjBGUlZVWkNkMDFEQ2sxQmIwZERRM0ZIVTAwME9VSkJUVU5CTUdkQlRVVlZRMGxIZGpSVFFrdHRNMlZ1VDBaVk5tVnhiV05wWjJKbU1teHBabFlyUVZabVNrWnNXQzh4TlZBS2FETk1iVUZwUlVGek1tZ3hNbWhTYWtSQmVqRnVTbFJHVEU4d1MxUndTbnBMVTBaYU5VSkdiREphT1ZwR04zRklhMGxqUFFvdExTMHRMVVZPUkNCRFJWSlVTVVpKUTBGVVJTMHRMUzB0Q2c9PQogICAgY2xpZW50LWtleS1kYXRhOiBMUzB0TFMxQ1JVZEpUaUJRVWtsV1FWUkZJRXRGV1MwdExTMHRDazFKUjBoQlowVkJUVUpOUjBKNWNVZFRUVFE1UVdkRlIwTkRjVWRUVFRRNVFYZEZTRUpITUhkaGQwbENRVkZSWjA5bFMwaGpMMlJYZFZwNVV5dEdReklLWWtsck1qaHpVRlZIZGpkU2JqWmpjMWsyTDBZeE1qZDJlRGhEYUZKQlRrTkJRVkZSUW01bFpVTTRhVE51VTNwTFJFNVJlVVZwTUZGaFJYcHpWVUZOVlFvemJVRXZVekV3YUdsb1FtaE5XWEF4WldaVWNqSkJTRWx0VDNCRWNuZGFMMjFET1M5NmMzSnpVRVV2UlZSTVZ6ZFhlR05KVlZaclFRb3RMUzB0TFVWT1JDQlFVa2xXUVZSRklFdEZXUzB0TFMwdENnPT0K
  kind: Secret
  metadata:
    annotations:
      labcluster.dev/made-from: 4aeb56a83c09ea5801b25700541c80b6
      labcluster.dev/renew-after: 2027-06-26T07:36:16Z
    creationTimestamp: 2026-12-25T19:36:16Z
    labels:
      app.kubernetes.io/managed-by: labcluster
      labcluster.dev/cluster: fork
    name: fork-kubeconfig
    namespace: default
    resourceVersion: '832'
    uid: ebabe1f3-9cbb-4f51-91e4-6c5c0fa8d05a
  type: Opaque
- apiVersion: v1
  data: null
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T19:36:07Z
    labels:
      app.kubernetes.io/managed-by: labcluster
      labcluster.dev/cluster: fork
    name: fork-out.labnetwork
    namespace: default
    resourceVersion: '812'
    uid: 3ea6a890-0454-4f6f-a0fe-9b45c691ae4a
  stringData:
    state: '{"version":1,"id":"396d8c0b","manager":"5c8b57fe8071"}'
  type: Opaque
- apiVersion: v1
  data:
    tls.crt: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJkakNDQVJ5Z0F3SUJBZ0lVUW83ay9qOVdMeHhaNDc0eWRSS3B4TUhadzRrd0NnWUlLb1pJemowRUF3SXcKR1RFWE1CVUdBMVVFQXd3T1puSnZiblF0Y0hKdmVIa3RZMkV3SGhjTk1qWXhNakkwTVRnMU9ETXhXaGNOTXpZeApNakl5TVRnMU9ETXhXakFaTVJjd0ZRWURWUVFEREE1bWNtOXVkQzF3Y205NGVTMWpZVEJaTUJNR0J5cUdTTTQ5CkFnRUdDQ3FHU000OUF3RUhBMElBQkluYUZqeloxQTMxZ3FOemtnQ3ZFYitMRXQrWGhhS2xFbjlIbHluUldZTHIKdDQ5TG9HcUYyN0xJck9wU3NtZE9mbDB5U1ZMMCtKQnpJK3djYXBacFh0S2pRakJBTUE0R0ExVWREd0VCL3dRRQpBd0lDaERBZEJnTlZIUTRFRmdRVS95bzJZOXZ6MmtZY201ckN2dmR5NnVoTVc5UXdEd1lEVlIwVEFRSC9CQVV3CkF3RUIvekFLQmdncWhrak9QUVFEQWdOSUFEQkZBaUVBL0FKOFlkUEpFbHhBWmNpRGVhcWhQdHRGV0t3SENYR1oKUXZuWjUzSWNTdXNDSUc5MTdGeEdXZ294MGFrcnhPNTh2QWRZMmhKcENXa3k4L0hTekRVbFRqR0QKLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=
    tls.key: LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tCk1JR0hBZ0VBTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSEJHMHdhd0lCQVFRZ1JGMzJNeVFqK3cxK3BPVFEKTkl6Q2Y1UFZsVllmODNvaU9zdTF4L3drSXZ5aFJBTkNBQVNKMmhZODJkUU45WUtqYzVJQXJ4Ry9peExmbDRXaQpwUkovUjVjcDBWbUM2N2VQUzZCcWhkdXl5S3pxVXJKblRuNWRNa2xTOVBpUWN5UHNIR3FXYVY3UwotLS0tLUVORCBQUklWQVRFIEtFWS0tLS0tCg==
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T19:36:06Z
    labels:
      app.kubernetes.io/managed-by: labcluster
      labcluster.dev/cluster: fork
    name: fork-proxy
    namespace: default
    resourceVersion: '795'
    uid: 8b43327f-4f58-47c0-aff7-a1bb1fa040c6
  type: Opaque
- apiVersion: v1
  data:
    tls.crt: LS0tLS1CRUdJTiBQVUJMSUMgS0VZLS0tLS0KTUZrd0V3WUhLb1pJemowQ0FRWUlLb1pJemowREFRY0RRZ0FFU1NZTjJCTDhnSk9zemFHenY4NkcrZDc0RnlYeQp1bElHTERydjJqTTVkRkdoU2hoQ1RySjF2QUptY0ZHL3NZQm11ejNSS0FuS1BteWtBR1dsa09aaTF3PT0KLS0tLS1FTkQgUFVCTElDIEtFWS0tLS0tCg==
    tls.key: LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tCk1JR0hBZ0VBTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSEJHMHdhd0lCQVFRZzhxQlMvNEtYNWxSaE5YZkUKWG95WER5UjJoUGZmc3ZvbVNxMTBDQTVFbFpTaFJBTkNBQVJKSmczWUV2eUFrNnpOb2JPL3pvYjUzdmdYSmZLNgpVZ1lzT3UvYU16bDBVYUZLR0VKT3NuVzhBbVp3VWIreGdHYTdQZEVvQ2NvK2JLUUFaYVdRNW1MWAotLS0tLUVORCBQUklWQVRFIEtFWS0tLS0tCg==
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T19:36:06Z
    labels:
      app.kubernetes.io/managed-by: labcluster
      labcluster.dev/cluster: fork
    name: fork-sa
    namespace: default
    resourceVersion: '796'
    uid: 8763cd44-792e-4c91-bdc5-689c26d50c59
  type: Opaque
- apiVersion: v1
  data:
    ssh-privatekey: LS0tLS1CRUdJTiBPUEVOU1NIIFBSSVZBVEUgS0VZLS0tLS0KYjNCbGJuTnphQzFyWlhrdGRqRUFBQUFBQkc1dmJtVUFBQUFFYm05dVpRQUFBQUFBQUFBQkFBQUFNd0FBQUF0emMyZ3RaVwpReU5UVXhPUUFBQUNCN01YVVVrMXJ6czlNTUdQdlJLWXk5WUhhR0Z1ckNZZnE3NlJlV0Z6aU9vUUFBQUlnVlQza0lGVTk1CkNBQUFBQXR6YzJndFpXUXlOVFV4T1FBQUFDQjdNWFVVazFyenM5TU1HUHZSS1l5OVlIYUdGdXJDWWZxNzZSZVdGemlPb1EKQUFBRUR4bGVFSGJzUzRtRnd1bjBNMXB5MmNJam00eFVPekI1bjVvVlZGZTd4NFVYc3hkUlNUV3ZPejB3d1krOUVwakwxZwpkb1lXNnNKaCtydnBGNVlYT0k2aEFBQUFBQUVDQXdRRgotLS0tLUVORCBPUEVOU1NIIFBSSVZBVEUgS0VZLS0tLS0K
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T19:36:07Z
    labels:
      app.kubernetes.io/managed-by: labcluster
      labcluster.dev/cluster: fork
    name: fork-ssh
    namespace: default
    resourceVersion: '797'
    uid: 9c0108ef-3a81-4e29-b727-2c4cb6af054c
  type: Opaque
- apiVersion: v1
  data: null
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T19:36:07Z
    labels:
      app.kubernetes.io/managed-by: labcluster
      labcluster.dev/cluster: fork
    name: fork-state
    namespace: default
    resourceVersion: '863'
    uid: 7217a5fb-d686-4101-ab29-71e7a95e5ceb
  stringData:
    state: '{"version":1,"id":"01df2e5f","manager":"5c8b57fe8071","contents":{"host":"default","endpoint":{"host":"192.168.100.2","port":6443,"held":true},"kubernetesVersion":"1.33.4","image":"test-node","bases":{"default":{"test-node":"base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2"}},"roster":{"members":[{"name":"fork-cp-0","node":"dev-cp-0","pool":"cp","index":0,"address":"192.168.100.3/24","mac":"52:54:21:f2:b3:b2","podCIDR":"10.244.0.0/24","host":"default","incarnation":1,"standing":"Joined","make":{"version":"1.33.4","base":"base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2","size":"be37c736764b"},"leaving":false},{"name":"fork-worker-0","node":"dev-worker-0","pool":"worker","index":0,"address":"192.168.100.10/24","mac":"52:54:83:d4:e0:f9","podCIDR":"10.244.1.0/24","host":"default","incarnation":2,"standing":"Joined","make":{"version":"1.33.4","base":"base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2","size":"2943f7e736ec"},"leaving":false}],"init":"Done","incarnations":2,"standIn":false,"upgradedTo":null,"replacements":[]},"applied":{}},"subnet":"192.168.100.0/24","relayPort":16444,"registered":false,"hasBeenReady":true,"born":1798227366,"warnedOf":null,"inherited":null,"restores":{"ids":[],"pending":null,"last":{"snapshot":"before"},"count":1},"fork":{"snapshotId":"4d607cd7","heritage":{"spec":{"workers":{"replicas":1},"network":{"domain":"k8s.local"},"sshAuthorizedKeys":["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAID189PmN6yWe6eHW3byTF8Gf3Rde5qbxp1tmMeeqpo8E test"]},"subnet":"192.168.100.0/24","mode":"NAT","gateways":["192.168.100.1"]}}}'
  type: Opaque
- apiVersion: v1
  data: null
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T19:36:08Z
    labels:
      app.kubernetes.io/managed-by: labcluster
      labcluster.dev/cluster: fork
    name: fork-worker-0.labnode
    namespace: default
    resourceVersion: '884'
    uid: 24b0eccf-e6fa-437f-9b42-5e7b11a1b79e
  stringData:
    state: '{"version":1,"id":"d1d68571","manager":"5c8b57fe8071","guest":{"keys":{"host":"-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\nQyNTUxOQAAACD3ndvMaETf3wYeKSS/XK4XA0f9TXVhLJLiNQBghO4WAgAAAIjZcs4I2XLO\nCAAAAAtzc2gtZWQyNTUxOQAAACD3ndvMaETf3wYeKSS/XK4XA0f9TXVhLJLiNQBghO4WAg\nAAAEC25p67NkztTB9YFQW2TNVsDKwExDGA3Rl0cHB1uZDUPved28xoRN/fBh4pJL9crhcD\nR/1NdWEskuI1AGCE7hYCAAAAAAECAwQF\n-----END OPENSSH PRIVATE KEY-----\n","client":"-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\nQyNTUxOQAAACCniggYSKcomrstrXEfio0R13mRWrKsF31XM5Euu6MntgAAAIgmBB6BJgQe\ngQAAAAtzc2gtZWQyNTUxOQAAACCniggYSKcomrstrXEfio0R13mRWrKsF31XM5Euu6Mntg\nAAAEBK3Siycpj7QkCJR5QmBqZCODoa2r0yg6KQsCvCbXaeHaeKCBhIpyiauy2tcR+KjRHX\neZFasqwXfVczkS67oye2AAAAAAECAwQF\n-----END OPENSSH PRIVATE KEY-----\n"},"firstDisk":21474836480,"withoutDns":false,"joinedWith":"1.33.4"},"host":"default","pool":"labcluster","maker":"5c8b57fe8071","built":true,"sealed":false,"restarts":{"annotation":null,"cluster":null},"stoppingSince":null,"startDue":true,"interrupted":false,"restores":{"ids":[],"pending":null,"last":null,"count":0}}'
  type: Opaque
- apiVersion: v1
  data: null
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T19:36:07Z
    labels:
      app.kubernetes.io/managed-by: labcluster
      labcluster.dev/cluster: fork
    name: fork.labnetwork
    namespace: default
    resourceVersion: '809'
    uid: 0a3862aa-054f-4dff-b6b7-a78cf14b449b
  stringData:
    state: '{"version":1,"id":"460c7817","manager":"5c8b57fe8071"}'
  type: Opaque
- apiVersion: v1
  data: null
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T19:36:07Z
    labels:
      app.kubernetes.io/managed-by: labcluster
    name: office.labnetwork
    namespace: default
    resourceVersion: '805'
    uid: 0c1dd278-e67c-4d42-89a6-d40dca21379b
  stringData:
    state: '{"version":1,"id":"dbf8c062","manager":"5c8b57fe8071"}'
  type: Opaque
- apiVersion: v1
  data: null
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T18:58:22Z
    labels:
      app.kubernetes.io/managed-by: labcluster
    name: test-node-2d3caad4.labimage
    namespace: default
    resourceVersion: '278'
    uid: 3376bd3c-442d-41e1-ad91-4669da934c6c
  stringData:
    state: '{"version":1,"id":"cff06491","manager":"5c8b57fe8071","spec":"2d3caad4ab868abcfc639b88c748e579","digest":"9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779","kubernetesVersion":"1.33.4","base":"base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2"}'
  type: Opaque
- apiVersion: v1
  data: null
  kind: Secret
  metadata:
    creationTimestamp: 2026-12-25T19:36:07Z
    labels:
      app.kubernetes.io/managed-by: labcluster
    name: vm.labnode
    namespace: default
    resourceVersion: '893'
    uid: b55657e5-355b-4317-a698-9c065ef24028
  stringData:
    state: '{"version":1,"id":"a7218b97","manager":"5c8b57fe8071","guest":{"keys":{"host":"-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\nQyNTUxOQAAACAQA3cH3UJ/F9oRxlSIW0nu2+u9wIvOTbD7VqKnzJ/VTwAAAIidA/OKnQPz\nigAAAAtzc2gtZWQyNTUxOQAAACAQA3cH3UJ/F9oRxlSIW0nu2+u9wIvOTbD7VqKnzJ/VTw\nAAAEBqK8++n0kCst53tyvyq7lkU3KDU5U3UP8pv1Voq0e2DRADdwfdQn8X2hHGVIhbSe7b\n673Ai85NsPtWoqfMn9VPAAAAAAECAwQF\n-----END OPENSSH PRIVATE KEY-----\n","client":"-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW\nQyNTUxOQAAACCine4CGChO6vBOXaaqz8pO2xgbwoewrsbiAOAr4QsaRAAAAIhTKN1BUyjd\nQQAAAAtzc2gtZWQyNTUxOQAAACCine4CGChO6vBOXaaqz8pO2xgbwoewrsbiAOAr4QsaRA\nAAAEAZW80w1aSE1rGvbMVxkcSEnU9B7OZS7k6COnwops7vbKKd7gIYKE7q8E5dpqrPyk7b\nGBvCh7CuxuIA4CvhCxpEAAAAAAECAwQF\n-----END OPENSSH PRIVATE KEY-----\n"},"firstDisk":21474836480,"withoutDns":false,"joinedWith":null},"host":"default","pool":"labcluster","maker":"5c8b57fe8071","built":true,"sealed":false,"restarts":{"annotation":null,"cluster":null},"stoppingSince":null,"startDue":true,"interrupted":false,"restores":{"ids":[],"pending":null,"last":null,"count":0}}'
  type: Opaque
networks:
  lab_default_dev_f82a1977: |-
    <network>
      <name>lab_default_dev_f82a1977</name>
      <uuid>b920f3e5-10cb-4c81-aa41-421657d23c6a</uuid>
      <metadata>
        <lab:labcluster xmlns:lab="https://labcluster.dev/xmlns/1" version="1" manager="5c8b57fe8071" namespace="default" name="dev" id="f82a1977"/>
      </metadata>
      <forward mode='nat'/>
      <bridge name='lab715eb7ddd1f8' stp='off' delay='0'/>
      <mac address='52:54:00:62:90:bd'/>
      <domain name='k8s.local' localOnly='yes'/>
      <dns>
        <host ip='192.168.100.2'>
          <hostname>dev-api</hostname>
          <hostname>fork-api</hostname>
        </host>
        <host ip='192.168.100.3'>
          <hostname>dev-cp-0</hostname>
          <hostname>fork-cp-0</hostname>
        </host>
        <host ip='192.168.100.10'>
          <hostname>dev-worker-0</hostname>
          <hostname>fork-worker-0</hostname>
        </host>
      </dns>
      <ip address='192.168.100.1' prefix='24'>
        <dhcp>
          <range start='192.168.100.128' end='192.168.100.191'/>
        </dhcp>
      </ip>
    </network>
  lab_default_fork-out_396d8c0b: |-
    <network>
      <name>lab_default_fork-out_396d8c0b</name>
      <uuid>e6af7708-c222-4964-8d93-1ce8ec5cb0d7</uuid>
      <metadata>
        <lab:labcluster xmlns:lab="https://labcluster.dev/xmlns/1" version="1" manager="5c8b57fe8071" namespace="default" name="fork-out" id="396d8c0b"/>
      </metadata>
      <forward mode='nat'/>
      <bridge name='labd91cb494fe70' stp='off' delay='0'/>
      <mac address='52:54:00:0c:e9:cf'/>
      <domain name='k8s.local' localOnly='yes'/>
      <dns>
        <host ip='192.168.100.2'>
          <hostname>dev-api</hostname>
          <hostname>fork-api</hostname>
        </host>
        <host ip='192.168.100.3'>
          <hostname>dev-cp-0</hostname>
          <hostname>fork-cp-0</hostname>
        </host>
        <host ip='192.168.100.10'>
          <hostname>dev-worker-0</hostname>
          <hostname>fork-worker-0</hostname>
        </host>
      </dns>
      <ip address='192.168.102.1' prefix='24'>
      </ip>
    </network>
  lab_default_fork_460c7817: |-
    <network>
      <name>lab_default_fork_460c7817</name>
      <uuid>85ea9787-04bb-4221-8054-a20b7fca14df</uuid>
      <metadata>
        <lab:labcluster xmlns:lab="https://labcluster.dev/xmlns/1" version="1" manager="5c8b57fe8071" namespace="default" name="fork" id="460c7817"/>
      </metadata>
      <bridge name='lab8000f4ab6acf' stp='off' delay='0'/>
      <mac address='52:54:00:2f:21:4f'/>
    </network>
  lab_default_office_dbf8c062: |-
    <network>
      <name>lab_default_office_dbf8c062</name>
      <uuid>85e318e8-e801-4643-ab07-8667dd98ae8b</uuid>
      <metadata>
        <lab:labcluster xmlns:lab="https://labcluster.dev/xmlns/1" version="1" manager="5c8b57fe8071" namespace="default" name="office" id="dbf8c062"/>
      </metadata>
      <forward mode='nat'/>
      <bridge name='lab0fb5b8fa4a1f' stp='off' delay='0'/>
      <mac address='52:54:00:6c:8c:d7'/>
      <domain name='lab.internal' localOnly='yes'/>
      <ip address='192.168.101.1' prefix='24'>
        <dhcp>
          <range start='192.168.101.128' end='192.168.101.191'/>
        </dhcp>
      </ip>
    </network>
domains:
  lab_default_dev-cp-0_28db74df: |-
    <domain type='qemu'>
      <name>lab_default_dev-cp-0_28db74df</name>
      <uuid>38a01896-68cd-4bb6-9a06-bbfa987c9cea</uuid>
      <metadata>
        <lab:labcluster xmlns:lab="https://labcluster.dev/xmlns/1" version="1" manager="5c8b57fe8071" namespace="default" name="dev-cp-0" id="28db74df"/>
      </metadata>
      <memory unit='KiB'>2097152</memory>
      <currentMemory unit='KiB'>2097152</currentMemory>
      <vcpu placement='static'>2</vcpu>
      <os>
        <type arch='x86_64' machine='q35'>hvm</type>
        <boot dev='hd'/>
      </os>
      <features>
        <acpi/>
        <apic/>
      </features>
      <cpu mode='custom' match='exact' check='none'>
        <model fallback='allow'>n270</model>
        <feature policy='require' name='lm'/>
        <feature policy='require' name='syscall'/>
        <feature policy='require' name='lahf_lm'/>
        <feature policy='require' name='cx16'/>
        <feature policy='require' name='sse4.1'/>
        <feature policy='require' name='sse4.2'/>
        <feature policy='require' name='popcnt'/>
        <feature policy='require' name='aes'/>
        <feature policy='require' name='pclmuldq'/>
        <feature policy='require' name='hypervisor'/>
        <feature policy='disable' name='monitor'/>
      </cpu>
      <clock offset='utc'/>
      <on_poweroff>destroy</on_poweroff>
      <on_reboot>restart</on_reboot>
      <on_crash>destroy</on_crash>
      <devices>
        <emulator>/usr/bin/qemu-system-x86_64</emulator>
        <disk type='file' device='disk'>
          <driver name='qemu' type='qcow2' discard='unmap'/>
          <source file='/var/lib/libvirt/images/labcluster/lab_default_dev-cp-0_28db74df.030b1a43.qcow2'/>
          <target dev='vda' bus='virtio'/>
          <address type='pci' domain='0x0000' bus='0x04' slot='0x00' function='0x0'/>
        </disk>
        <disk type='file' device='disk'>
          <driver name='qemu' type='raw'/>
          <source file='/var/lib/libvirt/images/labcluster/lab_default_dev-cp-0_28db74df-seed.img'/>
          <target dev='vdz' bus='virtio'/>
          <readonly/>
          <address type='pci' domain='0x0000' bus='0x05' slot='0x00' function='0x0'/>
        </disk>
        <controller type='usb' index='0' model='none'/>
        <controller type='sata' index='0'>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x1f' function='0x2'/>
        </controller>
        <controller type='pci' index='0' model='pcie-root'/>
        <controller type='pci' index='1' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='1' port='0x10'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x0' multifunction='on'/>
        </controller>
        <controller type='pci' index='2' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='2' port='0x11'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x1'/>
        </controller>
        <controller type='pci' index='3' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='3' port='0x12'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x2'/>
        </controller>
        <controller type='pci' index='4' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='4' port='0x13'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x3'/>
        </controller>
        <controller type='pci' index='5' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='5' port='0x14'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x4'/>
        </controller>
        <controller type='pci' index='6' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='6' port='0x15'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x5'/>
        </controller>
        <controller type='pci' index='7' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='7' port='0x16'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x6'/>
        </controller>
        <controller type='pci' index='8' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='8' port='0x17'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x7'/>
        </controller>
        <controller type='virtio-serial' index='0'>
          <address type='pci' domain='0x0000' bus='0x03' slot='0x00' function='0x0'/>
        </controller>
        <interface type='network'>
          <mac address='52:54:21:f2:b3:b2'/>
          <source network='lab_default_dev_f82a1977'/>
          <model type='virtio'/>
          <rom enabled='no'/>
          <address type='pci' domain='0x0000' bus='0x01' slot='0x00' function='0x0'/>
        </interface>
        <interface type='network'>
          <mac address='52:54:a9:8a:31:cd'/>
          <source network='lab_default_dev_f82a1977'/>
          <model type='virtio'/>
          <link state='down'/>
          <rom enabled='no'/>
          <address type='pci' domain='0x0000' bus='0x02' slot='0x00' function='0x0'/>
        </interface>
        <serial type='pty'>
          <log file='/var/log/libvirt/qemu/lab_default_dev-cp-0_28db74df-serial.log' append='on'/>
          <target type='isa-serial' port='0'>
            <model name='isa-serial'/>
          </target>
        </serial>
        <console type='pty'>
          <log file='/var/log/libvirt/qemu/lab_default_dev-cp-0_28db74df-serial.log' append='on'/>
          <target type='serial' port='0'/>
        </console>
        <channel type='unix'>
          <target type='virtio' name='dev.labcluster.channel'/>
          <address type='virtio-serial' controller='0' bus='0' port='1'/>
        </channel>
        <input type='mouse' bus='ps2'/>
        <input type='keyboard' bus='ps2'/>
        <audio id='1' type='none'/>
        <video>
          <model type='vga' vram='16384' heads='1' primary='yes'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x01' function='0x0'/>
        </video>
        <memballoon model='virtio'>
          <address type='pci' domain='0x0000' bus='0x06' slot='0x00' function='0x0'/>
        </memballoon>
        <rng model='virtio'>
          <backend model='random'>/dev/urandom</backend>
          <address type='pci' domain='0x0000' bus='0x07' slot='0x00' function='0x0'/>
        </rng>
      </devices>
    </domain>
  lab_default_dev-worker-0_d4e4fe60: |-
    <domain type='qemu'>
      <name>lab_default_dev-worker-0_d4e4fe60</name>
      <uuid>8077654c-ed07-47f5-9ae8-7bd050ead769</uuid>
      <metadata>
        <lab:labcluster xmlns:lab="https://labcluster.dev/xmlns/1" version="1" manager="5c8b57fe8071" namespace="default" name="dev-worker-0" id="d4e4fe60"/>
      </metadata>
      <memory unit='KiB'>1048576</memory>
      <currentMemory unit='KiB'>1048576</currentMemory>
      <vcpu placement='static'>1</vcpu>
      <os>
        <type arch='x86_64' machine='q35'>hvm</type>
        <boot dev='hd'/>
      </os>
      <features>
        <acpi/>
        <apic/>
      </features>
      <cpu mode='custom' match='exact' check='none'>
        <model fallback='allow'>n270</model>
        <feature policy='require' name='lm'/>
        <feature policy='require' name='syscall'/>
        <feature policy='require' name='lahf_lm'/>
        <feature policy='require' name='cx16'/>
        <feature policy='require' name='sse4.1'/>
        <feature policy='require' name='sse4.2'/>
        <feature policy='require' name='popcnt'/>
        <feature policy='require' name='aes'/>
        <feature policy='require' name='pclmuldq'/>
        <feature policy='require' name='hypervisor'/>
        <feature policy='disable' name='monitor'/>
      </cpu>
      <clock offset='utc'/>
      <on_poweroff>destroy</on_poweroff>
      <on_reboot>restart</on_reboot>
      <on_crash>destroy</on_crash>
      <devices>
        <emulator>/usr/bin/qemu-system-x86_64</emulator>
        <disk type='file' device='disk'>
          <driver name='qemu' type='qcow2' discard='unmap'/>
          <source file='/var/lib/libvirt/images/labcluster/lab_default_dev-worker-0_d4e4fe60.030b1a43.qcow2'/>
          <target dev='vda' bus='virtio'/>
          <address type='pci' domain='0x0000' bus='0x04' slot='0x00' function='0x0'/>
        </disk>
        <disk type='file' device='disk'>
          <driver name='qemu' type='raw'/>
          <source file='/var/lib/libvirt/images/labcluster/lab_default_dev-worker-0_d4e4fe60-seed.img'/>
          <target dev='vdz' bus='virtio'/>
          <readonly/>
          <address type='pci' domain='0x0000' bus='0x05' slot='0x00' function='0x0'/>
        </disk>
        <controller type='usb' index='0' model='none'/>
        <controller type='sata' index='0'>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x1f' function='0x2'/>
        </controller>
        <controller type='pci' index='0' model='pcie-root'/>
        <controller type='pci' index='1' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='1' port='0x10'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x0' multifunction='on'/>
        </controller>
        <controller type='pci' index='2' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='2' port='0x11'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x1'/>
        </controller>
        <controller type='pci' index='3' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='3' port='0x12'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x2'/>
        </controller>
        <controller type='pci' index='4' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='4' port='0x13'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x3'/>
        </controller>
        <controller type='pci' index='5' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='5' port='0x14'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x4'/>
        </controller>
        <controller type='pci' index='6' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='6' port='0x15'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x5'/>
        </controller>
        <controller type='pci' index='7' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='7' port='0x16'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x6'/>
        </controller>
        <controller type='pci' index='8' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='8' port='0x17'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x7'/>
        </controller>
        <controller type='virtio-serial' index='0'>
          <address type='pci' domain='0x0000' bus='0x03' slot='0x00' function='0x0'/>
        </controller>
        <interface type='network'>
          <mac address='52:54:83:d4:e0:f9'/>
          <source network='lab_default_dev_f82a1977'/>
          <model type='virtio'/>
          <rom enabled='no'/>
          <address type='pci' domain='0x0000' bus='0x01' slot='0x00' function='0x0'/>
        </interface>
        <interface type='network'>
          <mac address='52:54:4e:82:85:ce'/>
          <source network='lab_default_dev_f82a1977'/>
          <model type='virtio'/>
          <link state='down'/>
          <rom enabled='no'/>
          <address type='pci' domain='0x0000' bus='0x02' slot='0x00' function='0x0'/>
        </interface>
        <serial type='pty'>
          <log file='/var/log/libvirt/qemu/lab_default_dev-worker-0_d4e4fe60-serial.log' append='on'/>
          <target type='isa-serial' port='0'>
            <model name='isa-serial'/>
          </target>
        </serial>
        <console type='pty'>
          <log file='/var/log/libvirt/qemu/lab_default_dev-worker-0_d4e4fe60-serial.log' append='on'/>
          <target type='serial' port='0'/>
        </console>
        <channel type='unix'>
          <target type='virtio' name='dev.labcluster.channel'/>
          <address type='virtio-serial' controller='0' bus='0' port='1'/>
        </channel>
        <input type='mouse' bus='ps2'/>
        <input type='keyboard' bus='ps2'/>
        <audio id='1' type='none'/>
        <video>
          <model type='vga' vram='16384' heads='1' primary='yes'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x01' function='0x0'/>
        </video>
        <memballoon model='virtio'>
          <address type='pci' domain='0x0000' bus='0x06' slot='0x00' function='0x0'/>
        </memballoon>
        <rng model='virtio'>
          <backend model='random'>/dev/urandom</backend>
          <address type='pci' domain='0x0000' bus='0x07' slot='0x00' function='0x0'/>
        </rng>
      </devices>
    </domain>
  lab_default_fork-cp-0_0c58f936: |-
    <domain type='qemu'>
      <name>lab_default_fork-cp-0_0c58f936</name>
      <uuid>2aa1a1f5-e3c4-cc2b-6454-28dc2f2533d9</uuid>
      <metadata>
        <lab:labcluster xmlns:lab="https://labcluster.dev/xmlns/1" version="1" manager="5c8b57fe8071" namespace="default" name="fork-cp-0" id="0c58f936"/>
      </metadata>
      <memory unit='KiB'>2097152</memory>
      <currentMemory unit='KiB'>2097152</currentMemory>
      <vcpu placement='static'>2</vcpu>
      <os>
        <type arch='x86_64' machine='q35'>hvm</type>
        <boot dev='hd'/>
      </os>
      <features>
        <acpi/>
        <apic/>
      </features>
      <cpu mode='custom' match='exact' check='none'>
        <model fallback='allow'>n270</model>
        <feature policy='require' name='lm'/>
        <feature policy='require' name='syscall'/>
        <feature policy='require' name='lahf_lm'/>
        <feature policy='require' name='cx16'/>
        <feature policy='require' name='sse4.1'/>
        <feature policy='require' name='sse4.2'/>
        <feature policy='require' name='popcnt'/>
        <feature policy='require' name='aes'/>
        <feature policy='require' name='pclmuldq'/>
        <feature policy='require' name='hypervisor'/>
        <feature policy='disable' name='monitor'/>
      </cpu>
      <clock offset='utc'/>
      <on_poweroff>destroy</on_poweroff>
      <on_reboot>restart</on_reboot>
      <on_crash>destroy</on_crash>
      <devices>
        <emulator>/usr/bin/qemu-system-x86_64</emulator>
        <disk type='file' device='disk'>
          <driver name='qemu' type='qcow2' discard='unmap'/>
          <source file='/var/lib/libvirt/images/labcluster/lab_default_fork-cp-0_0c58f936.79665516.qcow2'/>
          <target dev='vda' bus='virtio'/>
          <address type='pci' domain='0x0000' bus='0x04' slot='0x00' function='0x0'/>
        </disk>
        <disk type='file' device='disk'>
          <driver name='qemu' type='raw'/>
          <source file='/var/lib/libvirt/images/labcluster/lab_default_fork-cp-0_0c58f936-seed.img'/>
          <target dev='vdz' bus='virtio'/>
          <readonly/>
          <address type='pci' domain='0x0000' bus='0x05' slot='0x00' function='0x0'/>
        </disk>
        <controller type='usb' index='0' model='none'/>
        <controller type='sata' index='0'>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x1f' function='0x2'/>
        </controller>
        <controller type='pci' index='0' model='pcie-root'/>
        <controller type='pci' index='1' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='1' port='0x10'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x0' multifunction='on'/>
        </controller>
        <controller type='pci' index='2' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='2' port='0x11'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x1'/>
        </controller>
        <controller type='pci' index='3' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='3' port='0x12'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x2'/>
        </controller>
        <controller type='pci' index='4' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='4' port='0x13'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x3'/>
        </controller>
        <controller type='pci' index='5' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='5' port='0x14'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x4'/>
        </controller>
        <controller type='pci' index='6' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='6' port='0x15'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x5'/>
        </controller>
        <controller type='pci' index='7' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='7' port='0x16'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x6'/>
        </controller>
        <controller type='pci' index='8' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='8' port='0x17'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x7'/>
        </controller>
        <controller type='virtio-serial' index='0'>
          <address type='pci' domain='0x0000' bus='0x03' slot='0x00' function='0x0'/>
        </controller>
        <interface type='network'>
          <mac address='52:54:21:f2:b3:b2'/>
          <source network='lab_default_fork_460c7817'/>
          <model type='virtio'/>
          <rom enabled='no'/>
          <address type='pci' domain='0x0000' bus='0x01' slot='0x00' function='0x0'/>
        </interface>
        <interface type='network'>
          <mac address='52:54:a9:8a:31:cd'/>
          <source network='lab_default_fork-out_396d8c0b'/>
          <model type='virtio'/>
          <link state='up'/>
          <rom enabled='no'/>
          <address type='pci' domain='0x0000' bus='0x02' slot='0x00' function='0x0'/>
        </interface>
        <serial type='pty'>
          <log file='/var/log/libvirt/qemu/lab_default_fork-cp-0_0c58f936-serial.log' append='on'/>
          <target type='isa-serial' port='0'>
            <model name='isa-serial'/>
          </target>
        </serial>
        <console type='pty'>
          <log file='/var/log/libvirt/qemu/lab_default_fork-cp-0_0c58f936-serial.log' append='on'/>
          <target type='serial' port='0'/>
        </console>
        <channel type='unix'>
          <target type='virtio' name='dev.labcluster.channel'/>
          <address type='virtio-serial' controller='0' bus='0' port='1'/>
        </channel>
        <input type='mouse' bus='ps2'/>
        <input type='keyboard' bus='ps2'/>
        <audio id='1' type='none'/>
        <video>
          <model type='vga' vram='16384' heads='1' primary='yes'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x01' function='0x0'/>
        </video>
        <memballoon model='virtio'>
          <address type='pci' domain='0x0000' bus='0x06' slot='0x00' function='0x0'/>
        </memballoon>
        <rng model='virtio'>
          <backend model='random'>/dev/urandom</backend>
          <address type='pci' domain='0x0000' bus='0x07' slot='0x00' function='0x0'/>
        </rng>
      </devices>
    </domain>
  lab_default_fork-worker-0_d1d68571: |-
    <domain type='qemu'>
      <name>lab_default_fork-worker-0_d1d68571</name>
      <uuid>fd7965ca-4105-8ba0-9f74-d330153d7218</uuid>
      <metadata>
        <lab:labcluster xmlns:lab="https://labcluster.dev/xmlns/1" version="1" manager="5c8b57fe8071" namespace="default" name="fork-worker-0" id="d1d68571"/>
      </metadata>
      <memory unit='KiB'>1048576</memory>
      <currentMemory unit='KiB'>1048576</currentMemory>
      <vcpu placement='static'>1</vcpu>
      <os>
        <type arch='x86_64' machine='q35'>hvm</type>
        <boot dev='hd'/>
      </os>
      <features>
        <acpi/>
        <apic/>
      </features>
      <cpu mode='custom' match='exact' check='none'>
        <model fallback='allow'>n270</model>
        <feature policy='require' name='lm'/>
        <feature policy='require' name='syscall'/>
        <feature policy='require' name='lahf_lm'/>
        <feature policy='require' name='cx16'/>
        <feature policy='require' name='sse4.1'/>
        <feature policy='require' name='sse4.2'/>
        <feature policy='require' name='popcnt'/>
        <feature policy='require' name='aes'/>
        <feature policy='require' name='pclmuldq'/>
        <feature policy='require' name='hypervisor'/>
        <feature policy='disable' name='monitor'/>
      </cpu>
      <clock offset='utc'/>
      <on_poweroff>destroy</on_poweroff>
      <on_reboot>restart</on_reboot>
      <on_crash>destroy</on_crash>
      <devices>
        <emulator>/usr/bin/qemu-system-x86_64</emulator>
        <disk type='file' device='disk'>
          <driver name='qemu' type='qcow2' discard='unmap'/>
          <source file='/var/lib/libvirt/images/labcluster/lab_default_fork-worker-0_d1d68571.79665516.qcow2'/>
          <target dev='vda' bus='virtio'/>
          <address type='pci' domain='0x0000' bus='0x04' slot='0x00' function='0x0'/>
        </disk>
        <disk type='file' device='disk'>
          <driver name='qemu' type='raw'/>
          <source file='/var/lib/libvirt/images/labcluster/lab_default_fork-worker-0_d1d68571-seed.img'/>
          <target dev='vdz' bus='virtio'/>
          <readonly/>
          <address type='pci' domain='0x0000' bus='0x05' slot='0x00' function='0x0'/>
        </disk>
        <controller type='usb' index='0' model='none'/>
        <controller type='sata' index='0'>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x1f' function='0x2'/>
        </controller>
        <controller type='pci' index='0' model='pcie-root'/>
        <controller type='pci' index='1' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='1' port='0x10'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x0' multifunction='on'/>
        </controller>
        <controller type='pci' index='2' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='2' port='0x11'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x1'/>
        </controller>
        <controller type='pci' index='3' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='3' port='0x12'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x2'/>
        </controller>
        <controller type='pci' index='4' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='4' port='0x13'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x3'/>
        </controller>
        <controller type='pci' index='5' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='5' port='0x14'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x4'/>
        </controller>
        <controller type='pci' index='6' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='6' port='0x15'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x5'/>
        </controller>
        <controller type='pci' index='7' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='7' port='0x16'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x6'/>
        </controller>
        <controller type='pci' index='8' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='8' port='0x17'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x7'/>
        </controller>
        <controller type='virtio-serial' index='0'>
          <address type='pci' domain='0x0000' bus='0x03' slot='0x00' function='0x0'/>
        </controller>
        <interface type='network'>
          <mac address='52:54:83:d4:e0:f9'/>
          <source network='lab_default_fork_460c7817'/>
          <model type='virtio'/>
          <rom enabled='no'/>
          <address type='pci' domain='0x0000' bus='0x01' slot='0x00' function='0x0'/>
        </interface>
        <interface type='network'>
          <mac address='52:54:4e:82:85:ce'/>
          <source network='lab_default_fork-out_396d8c0b'/>
          <model type='virtio'/>
          <link state='up'/>
          <rom enabled='no'/>
          <address type='pci' domain='0x0000' bus='0x02' slot='0x00' function='0x0'/>
        </interface>
        <serial type='pty'>
          <log file='/var/log/libvirt/qemu/lab_default_fork-worker-0_d1d68571-serial.log' append='on'/>
          <target type='isa-serial' port='0'>
            <model name='isa-serial'/>
          </target>
        </serial>
        <console type='pty'>
          <log file='/var/log/libvirt/qemu/lab_default_fork-worker-0_d1d68571-serial.log' append='on'/>
          <target type='serial' port='0'/>
        </console>
        <channel type='unix'>
          <target type='virtio' name='dev.labcluster.channel'/>
          <address type='virtio-serial' controller='0' bus='0' port='1'/>
        </channel>
        <input type='mouse' bus='ps2'/>
        <input type='keyboard' bus='ps2'/>
        <audio id='1' type='none'/>
        <video>
          <model type='vga' vram='16384' heads='1' primary='yes'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x01' function='0x0'/>
        </video>
        <memballoon model='virtio'>
          <address type='pci' domain='0x0000' bus='0x06' slot='0x00' function='0x0'/>
        </memballoon>
        <rng model='virtio'>
          <backend model='random'>/dev/urandom</backend>
          <address type='pci' domain='0x0000' bus='0x07' slot='0x00' function='0x0'/>
        </rng>
      </devices>
    </domain>
  lab_default_vm_a7218b97: |-
    <domain type='qemu'>
      <name>lab_default_vm_a7218b97</name>
      <uuid>0a1b79f3-b2d2-4fd3-87ba-d52f597a2516</uuid>
      <metadata>
        <lab:labcluster xmlns:lab="https://labcluster.dev/xmlns/1" version="1" manager="5c8b57fe8071" namespace="default" name="vm" id="a7218b97"/>
      </metadata>
      <memory unit='KiB'>524288</memory>
      <currentMemory unit='KiB'>524288</currentMemory>
      <vcpu placement='static'>1</vcpu>
      <os>
        <type arch='x86_64' machine='q35'>hvm</type>
        <boot dev='hd'/>
      </os>
      <features>
        <acpi/>
        <apic/>
      </features>
      <cpu mode='custom' match='exact' check='none'>
        <model fallback='allow'>n270</model>
        <feature policy='require' name='lm'/>
        <feature policy='require' name='syscall'/>
        <feature policy='require' name='lahf_lm'/>
        <feature policy='require' name='cx16'/>
        <feature policy='require' name='sse4.1'/>
        <feature policy='require' name='sse4.2'/>
        <feature policy='require' name='popcnt'/>
        <feature policy='require' name='aes'/>
        <feature policy='require' name='pclmuldq'/>
        <feature policy='require' name='hypervisor'/>
        <feature policy='disable' name='monitor'/>
      </cpu>
      <clock offset='utc'/>
      <on_poweroff>destroy</on_poweroff>
      <on_reboot>restart</on_reboot>
      <on_crash>destroy</on_crash>
      <devices>
        <emulator>/usr/bin/qemu-system-x86_64</emulator>
        <disk type='file' device='disk'>
          <driver name='qemu' type='qcow2' discard='unmap'/>
          <source file='/var/lib/libvirt/images/labcluster/lab_default_vm_a7218b97.qcow2'/>
          <target dev='vda' bus='virtio'/>
          <address type='pci' domain='0x0000' bus='0x03' slot='0x00' function='0x0'/>
        </disk>
        <disk type='file' device='disk'>
          <driver name='qemu' type='qcow2' discard='unmap'/>
          <source file='/var/lib/libvirt/images/labcluster/lab_default_vm_b8536b5fcbbf-data.qcow2'/>
          <target dev='vdb' bus='virtio'/>
          <serial>data</serial>
          <address type='pci' domain='0x0000' bus='0x07' slot='0x00' function='0x0'/>
        </disk>
        <disk type='file' device='disk'>
          <driver name='qemu' type='raw'/>
          <source file='/var/lib/libvirt/images/labcluster/lab_default_vm_a7218b97-seed.img'/>
          <target dev='vdz' bus='virtio'/>
          <readonly/>
          <address type='pci' domain='0x0000' bus='0x04' slot='0x00' function='0x0'/>
        </disk>
        <controller type='usb' index='0' model='none'/>
        <controller type='sata' index='0'>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x1f' function='0x2'/>
        </controller>
        <controller type='pci' index='0' model='pcie-root'/>
        <controller type='pci' index='1' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='1' port='0x10'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x0' multifunction='on'/>
        </controller>
        <controller type='pci' index='2' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='2' port='0x11'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x1'/>
        </controller>
        <controller type='pci' index='3' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='3' port='0x12'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x2'/>
        </controller>
        <controller type='pci' index='4' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='4' port='0x13'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x3'/>
        </controller>
        <controller type='pci' index='5' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='5' port='0x14'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x4'/>
        </controller>
        <controller type='pci' index='6' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='6' port='0x15'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x5'/>
        </controller>
        <controller type='pci' index='7' model='pcie-root-port'>
          <model name='pcie-root-port'/>
          <target chassis='7' port='0x16'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x6'/>
        </controller>
        <controller type='virtio-serial' index='0'>
          <address type='pci' domain='0x0000' bus='0x02' slot='0x00' function='0x0'/>
        </controller>
        <interface type='network'>
          <mac address='52:54:ae:44:06:7e'/>
          <source network='lab_default_office_dbf8c062'/>
          <model type='virtio'/>
          <rom enabled='no'/>
          <address type='pci' domain='0x0000' bus='0x01' slot='0x00' function='0x0'/>
        </interface>
        <serial type='pty'>
          <log file='/var/log/libvirt/qemu/lab_default_vm_a7218b97-serial.log' append='on'/>
          <target type='isa-serial' port='0'>
            <model name='isa-serial'/>
          </target>
        </serial>
        <console type='pty'>
          <log file='/var/log/libvirt/qemu/lab_default_vm_a7218b97-serial.log' append='on'/>
          <target type='serial' port='0'/>
        </console>
        <channel type='unix'>
          <target type='virtio' name='dev.labcluster.channel'/>
          <address type='virtio-serial' controller='0' bus='0' port='1'/>
        </channel>
        <input type='mouse' bus='ps2'/>
        <input type='keyboard' bus='ps2'/>
        <audio id='1' type='none'/>
        <video>
          <model type='vga' vram='16384' heads='1' primary='yes'/>
          <address type='pci' domain='0x0000' bus='0x00' slot='0x01' function='0x0'/>
        </video>
        <memballoon model='virtio'>
          <address type='pci' domain='0x0000' bus='0x05' slot='0x00' function='0x0'/>
        </memballoon>
        <rng model='virtio'>
          <backend model='random'>/dev/urandom</backend>
          <address type='pci' domain='0x0000' bus='0x06' slot='0x00' function='0x0'/>
        </rng>
      </devices>
    </domain>
volumes:
  base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.done:
    bytes: 0
  base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2:
    capacity: 4294967296
    backing: null
  lab_default_before_4d607cd7-0-seed.img:
    bytes: 2097152
  lab_default_before_4d607cd7-0-vda.4d607cd7.qcow2:
    capacity: 21474836480
    backing: /var/lib/libvirt/images/labcluster/lab_default_dev-cp-0_28db74df.qcow2
  lab_default_before_4d607cd7-0.save:
    bytes: 1424470016
  lab_default_before_4d607cd7-0.xml:
    text: |-
      <domain type='qemu'>
        <name>lab_default_dev-cp-0_28db74df</name>
        <uuid>38a01896-68cd-4bb6-9a06-bbfa987c9cea</uuid>
        <metadata>
          <lab:labcluster xmlns:lab="https://labcluster.dev/xmlns/1" version="1" manager="5c8b57fe8071" namespace="default" name="dev-cp-0" id="28db74df"/>
        </metadata>
        <memory unit='KiB'>2097152</memory>
        <currentMemory unit='KiB'>2097152</currentMemory>
        <vcpu placement='static'>2</vcpu>
        <os>
          <type arch='x86_64' machine='q35'>hvm</type>
          <boot dev='hd'/>
        </os>
        <features>
          <acpi/>
          <apic/>
        </features>
        <cpu mode='custom' match='exact' check='none'>
          <model fallback='allow'>n270</model>
          <feature policy='require' name='lm'/>
          <feature policy='require' name='syscall'/>
          <feature policy='require' name='lahf_lm'/>
          <feature policy='require' name='cx16'/>
          <feature policy='require' name='sse4.1'/>
          <feature policy='require' name='sse4.2'/>
          <feature policy='require' name='popcnt'/>
          <feature policy='require' name='aes'/>
          <feature policy='require' name='pclmuldq'/>
          <feature policy='require' name='hypervisor'/>
          <feature policy='disable' name='monitor'/>
        </cpu>
        <clock offset='utc'/>
        <on_poweroff>destroy</on_poweroff>
        <on_reboot>restart</on_reboot>
        <on_crash>destroy</on_crash>
        <devices>
          <emulator>/usr/bin/qemu-system-x86_64</emulator>
          <disk type='file' device='disk'>
            <driver name='qemu' type='qcow2' discard='unmap'/>
            <source file='/var/lib/libvirt/images/labcluster/lab_default_dev-cp-0_28db74df.7a0f1447.qcow2'/>
            <backingStore type='file'>
              <format type='qcow2'/>
              <source file='/var/lib/libvirt/images/labcluster/lab_default_dev-cp-0_28db74df.qcow2'/>
            </backingStore>
            <target dev='vda' bus='virtio'/>
            <address type='pci' domain='0x0000' bus='0x04' slot='0x00' function='0x0'/>
          </disk>
          <disk type='file' device='disk'>
            <driver name='qemu' type='raw'/>
            <source file='/var/lib/libvirt/images/labcluster/lab_default_dev-cp-0_28db74df-seed.img'/>
            <target dev='vdz' bus='virtio'/>
            <readonly/>
            <address type='pci' domain='0x0000' bus='0x05' slot='0x00' function='0x0'/>
          </disk>
          <controller type='usb' index='0' model='none'/>
          <controller type='sata' index='0'>
            <address type='pci' domain='0x0000' bus='0x00' slot='0x1f' function='0x2'/>
          </controller>
          <controller type='pci' index='0' model='pcie-root'/>
          <controller type='pci' index='1' model='pcie-root-port'>
            <model name='pcie-root-port'/>
            <target chassis='1' port='0x10'/>
            <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x0' multifunction='on'/>
          </controller>
          <controller type='pci' index='2' model='pcie-root-port'>
            <model name='pcie-root-port'/>
            <target chassis='2' port='0x11'/>
            <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x1'/>
          </controller>
          <controller type='pci' index='3' model='pcie-root-port'>
            <model name='pcie-root-port'/>
            <target chassis='3' port='0x12'/>
            <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x2'/>
          </controller>
          <controller type='pci' index='4' model='pcie-root-port'>
            <model name='pcie-root-port'/>
            <target chassis='4' port='0x13'/>
            <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x3'/>
          </controller>
          <controller type='pci' index='5' model='pcie-root-port'>
            <model name='pcie-root-port'/>
            <target chassis='5' port='0x14'/>
            <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x4'/>
          </controller>
          <controller type='pci' index='6' model='pcie-root-port'>
            <model name='pcie-root-port'/>
            <target chassis='6' port='0x15'/>
            <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x5'/>
          </controller>
          <controller type='pci' index='7' model='pcie-root-port'>
            <model name='pcie-root-port'/>
            <target chassis='7' port='0x16'/>
            <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x6'/>
          </controller>
          <controller type='pci' index='8' model='pcie-root-port'>
            <model name='pcie-root-port'/>
            <target chassis='8' port='0x17'/>
            <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x7'/>
          </controller>
          <controller type='virtio-serial' index='0'>
            <address type='pci' domain='0x0000' bus='0x03' slot='0x00' function='0x0'/>
          </controller>
          <interface type='network'>
            <mac address='52:54:21:f2:b3:b2'/>
            <source network='lab_default_dev_f82a1977'/>
            <model type='virtio'/>
            <rom enabled='no'/>
            <address type='pci' domain='0x0000' bus='0x01' slot='0x00' function='0x0'/>
          </interface>
          <interface type='network'>
            <mac address='52:54:a9:8a:31:cd'/>
            <source network='lab_default_dev_f82a1977'/>
            <model type='virtio'/>
            <link state='down'/>
            <rom enabled='no'/>
            <address type='pci' domain='0x0000' bus='0x02' slot='0x00' function='0x0'/>
          </interface>
          <serial type='pty'>
            <log file='/var/log/libvirt/qemu/lab_default_dev-cp-0_28db74df-serial.log' append='on'/>
            <target type='isa-serial' port='0'>
              <model name='isa-serial'/>
            </target>
          </serial>
          <console type='pty'>
            <log file='/var/log/libvirt/qemu/lab_default_dev-cp-0_28db74df-serial.log' append='on'/>
            <target type='serial' port='0'/>
          </console>
          <channel type='unix'>
            <target type='virtio' name='dev.labcluster.channel'/>
            <address type='virtio-serial' controller='0' bus='0' port='1'/>
          </channel>
          <input type='mouse' bus='ps2'/>
          <input type='keyboard' bus='ps2'/>
          <audio id='1' type='none'/>
          <video>
            <model type='vga' vram='16384' heads='1' primary='yes'/>
            <address type='pci' domain='0x0000' bus='0x00' slot='0x01' function='0x0'/>
          </video>
          <memballoon model='virtio'>
            <address type='pci' domain='0x0000' bus='0x06' slot='0x00' function='0x0'/>
          </memballoon>
          <rng model='virtio'>
            <backend model='random'>/dev/urandom</backend>
            <address type='pci' domain='0x0000' bus='0x07' slot='0x00' function='0x0'/>
          </rng>
        </devices>
      </domain>
  lab_default_before_4d607cd7-1-seed.img:
    bytes: 2097152
  lab_default_before_4d607cd7-1-vda.4d607cd7.qcow2:
    capacity: 21474836480
    backing: /var/lib/libvirt/images/labcluster/lab_default_dev-worker-0_d4e4fe60.qcow2
  lab_default_before_4d607cd7-1.save:
    bytes: 643951616
  lab_default_before_4d607cd7-1.xml:
    text: |-
      <domain type='qemu'>
        <name>lab_default_dev-worker-0_d4e4fe60</name>
        <uuid>8077654c-ed07-47f5-9ae8-7bd050ead769</uuid>
        <metadata>
          <lab:labcluster xmlns:lab="https://labcluster.dev/xmlns/1" version="1" manager="5c8b57fe8071" namespace="default" name="dev-worker-0" id="d4e4fe60"/>
        </metadata>
        <memory unit='KiB'>1048576</memory>
        <currentMemory unit='KiB'>1048576</currentMemory>
        <vcpu placement='static'>1</vcpu>
        <os>
          <type arch='x86_64' machine='q35'>hvm</type>
          <boot dev='hd'/>
        </os>
        <features>
          <acpi/>
          <apic/>
        </features>
        <cpu mode='custom' match='exact' check='none'>
          <model fallback='allow'>n270</model>
          <feature policy='require' name='lm'/>
          <feature policy='require' name='syscall'/>
          <feature policy='require' name='lahf_lm'/>
          <feature policy='require' name='cx16'/>
          <feature policy='require' name='sse4.1'/>
          <feature policy='require' name='sse4.2'/>
          <feature policy='require' name='popcnt'/>
          <feature policy='require' name='aes'/>
          <feature policy='require' name='pclmuldq'/>
          <feature policy='require' name='hypervisor'/>
          <feature policy='disable' name='monitor'/>
        </cpu>
        <clock offset='utc'/>
        <on_poweroff>destroy</on_poweroff>
        <on_reboot>restart</on_reboot>
        <on_crash>destroy</on_crash>
        <devices>
          <emulator>/usr/bin/qemu-system-x86_64</emulator>
          <disk type='file' device='disk'>
            <driver name='qemu' type='qcow2' discard='unmap'/>
            <source file='/var/lib/libvirt/images/labcluster/lab_default_dev-worker-0_d4e4fe60.7a0f1447.qcow2'/>
            <backingStore type='file'>
              <format type='qcow2'/>
              <source file='/var/lib/libvirt/images/labcluster/lab_default_dev-worker-0_d4e4fe60.qcow2'/>
            </backingStore>
            <target dev='vda' bus='virtio'/>
            <address type='pci' domain='0x0000' bus='0x04' slot='0x00' function='0x0'/>
          </disk>
          <disk type='file' device='disk'>
            <driver name='qemu' type='raw'/>
            <source file='/var/lib/libvirt/images/labcluster/lab_default_dev-worker-0_d4e4fe60-seed.img'/>
            <target dev='vdz' bus='virtio'/>
            <readonly/>
            <address type='pci' domain='0x0000' bus='0x05' slot='0x00' function='0x0'/>
          </disk>
          <controller type='usb' index='0' model='none'/>
          <controller type='sata' index='0'>
            <address type='pci' domain='0x0000' bus='0x00' slot='0x1f' function='0x2'/>
          </controller>
          <controller type='pci' index='0' model='pcie-root'/>
          <controller type='pci' index='1' model='pcie-root-port'>
            <model name='pcie-root-port'/>
            <target chassis='1' port='0x10'/>
            <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x0' multifunction='on'/>
          </controller>
          <controller type='pci' index='2' model='pcie-root-port'>
            <model name='pcie-root-port'/>
            <target chassis='2' port='0x11'/>
            <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x1'/>
          </controller>
          <controller type='pci' index='3' model='pcie-root-port'>
            <model name='pcie-root-port'/>
            <target chassis='3' port='0x12'/>
            <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x2'/>
          </controller>
          <controller type='pci' index='4' model='pcie-root-port'>
            <model name='pcie-root-port'/>
            <target chassis='4' port='0x13'/>
            <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x3'/>
          </controller>
          <controller type='pci' index='5' model='pcie-root-port'>
            <model name='pcie-root-port'/>
            <target chassis='5' port='0x14'/>
            <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x4'/>
          </controller>
          <controller type='pci' index='6' model='pcie-root-port'>
            <model name='pcie-root-port'/>
            <target chassis='6' port='0x15'/>
            <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x5'/>
          </controller>
          <controller type='pci' index='7' model='pcie-root-port'>
            <model name='pcie-root-port'/>
            <target chassis='7' port='0x16'/>
            <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x6'/>
          </controller>
          <controller type='pci' index='8' model='pcie-root-port'>
            <model name='pcie-root-port'/>
            <target chassis='8' port='0x17'/>
            <address type='pci' domain='0x0000' bus='0x00' slot='0x02' function='0x7'/>
          </controller>
          <controller type='virtio-serial' index='0'>
            <address type='pci' domain='0x0000' bus='0x03' slot='0x00' function='0x0'/>
          </controller>
          <interface type='network'>
            <mac address='52:54:83:d4:e0:f9'/>
            <source network='lab_default_dev_f82a1977'/>
            <model type='virtio'/>
            <rom enabled='no'/>
            <address type='pci' domain='0x0000' bus='0x01' slot='0x00' function='0x0'/>
          </interface>
          <interface type='network'>
            <mac address='52:54:4e:82:85:ce'/>
            <source network='lab_default_dev_f82a1977'/>
            <model type='virtio'/>
            <link state='down'/>
            <rom enabled='no'/>
            <address type='pci' domain='0x0000' bus='0x02' slot='0x00' function='0x0'/>
          </interface>
          <serial type='pty'>
            <log file='/var/log/libvirt/qemu/lab_default_dev-worker-0_d4e4fe60-serial.log' append='on'/>
            <target type='isa-serial' port='0'>
              <model name='isa-serial'/>
            </target>
          </serial>
          <console type='pty'>
            <log file='/var/log/libvirt/qemu/lab_default_dev-worker-0_d4e4fe60-serial.log' append='on'/>
            <target type='serial' port='0'/>
          </console>
          <channel type='unix'>
            <target type='virtio' name='dev.labcluster.channel'/>
            <address type='virtio-serial' controller='0' bus='0' port='1'/>
          </channel>
          <input type='mouse' bus='ps2'/>
          <input type='keyboard' bus='ps2'/>
          <audio id='1' type='none'/>
          <video>
            <model type='vga' vram='16384' heads='1' primary='yes'/>
            <address type='pci' domain='0x0000' bus='0x00' slot='0x01' function='0x0'/>
          </video>
          <memballoon model='virtio'>
            <address type='pci' domain='0x0000' bus='0x06' slot='0x00' function='0x0'/>
          </memballoon>
          <rng model='virtio'>
            <backend model='random'>/dev/urandom</backend>
            <address type='pci' domain='0x0000' bus='0x07' slot='0x00' function='0x0'/>
          </rng>
        </devices>
      </domain>
  lab_default_dev-cp-0_28db74df-seed.img:
    bytes: 2097152
  lab_default_dev-cp-0_28db74df.030b1a43.qcow2:
    capacity: 21474836480
    backing: /var/lib/libvirt/images/labcluster/lab_default_dev-cp-0_28db74df.qcow2
  lab_default_dev-cp-0_28db74df.qcow2:
    capacity: 21474836480
    backing: /var/lib/libvirt/images/labcluster/base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2
  lab_default_dev-worker-0_d4e4fe60-seed.img:
    bytes: 2097152
  lab_default_dev-worker-0_d4e4fe60.030b1a43.qcow2:
    capacity: 21474836480
    backing: /var/lib/libvirt/images/labcluster/lab_default_dev-worker-0_d4e4fe60.qcow2
  lab_default_dev-worker-0_d4e4fe60.qcow2:
    capacity: 21474836480
    backing: /var/lib/libvirt/images/labcluster/base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2
  lab_default_fork-cp-0_0c58f936-seed.img:
    bytes: 2097152
  lab_default_fork-cp-0_0c58f936.79665516.qcow2:
    capacity: 21474836480
    backing: /var/lib/libvirt/images/labcluster/lab_default_dev-cp-0_28db74df.qcow2
  lab_default_fork-worker-0_d1d68571-seed.img:
    bytes: 2097152
  lab_default_fork-worker-0_d1d68571.79665516.qcow2:
    capacity: 21474836480
    backing: /var/lib/libvirt/images/labcluster/lab_default_dev-worker-0_d4e4fe60.qcow2
  lab_default_vm_a7218b97-seed.img:
    bytes: 2097152
  lab_default_vm_a7218b97.qcow2:
    capacity: 21474836480
    backing: /var/lib/libvirt/images/labcluster/base-9d1a94fb9429c3e03671750310acee876b66d7ad3092f091757f25c94ef58779.qcow2
  lab_default_vm_b8536b5fcbbf-data.made:
    bytes: 0
  lab_default_vm_b8536b5fcbbf-data.qcow2:
    capacity: 1073741824
    backing: null

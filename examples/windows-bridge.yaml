# Three named control planes with Linux and Windows workers, on the host's bridge br0. The nodes take addresses from
# that network's own DHCP server: reserve one there for each MAC address. docs/windows.md says how to make the image.
apiVersion: labcluster.dev/v1alpha1
kind: LabHost
metadata: {name: default}
spec:
  allow: {bridges: [br0]}
---
apiVersion: labcluster.dev/v1alpha1
kind: LabNetwork
metadata: {name: office}
spec:
  bridge: br0
  cidr: 192.168.1.0/24 # yours
  gateway: 192.168.1.1
---
apiVersion: labcluster.dev/v1alpha1
kind: LabImage
metadata: {name: win2022}
spec: {volume: win2022.qcow2} # in the operator's storage pool
---
apiVersion: labcluster.dev/v1alpha1
kind: LabCluster
metadata: {name: mixed}
spec:
  kubernetesVersion: "1.34.3" # the version in the Windows image
  network: {name: office}
  cni: {type: calico} # or flannel
  controlPlane:
    endpoint: 192.168.1.50 # a free address outside the DHCP range
    nodes:
      - {name: control-1, mac: "52:54:00:fe:80:01"}
      - {name: control-2, mac: "52:54:00:fe:80:02"}
      - {name: control-3, mac: "52:54:00:fe:80:03"}
  workers:
    memory: 2Gi
    nodes:
      - {name: linux-1, mac: "52:54:00:fe:80:11"}
      - {name: linux-2, mac: "52:54:00:fe:80:12"}
  pools:
    - name: win
      os: windows
      image: win2022
      cpus: 2
      memory: 4Gi
      disk: 60Gi
      nodes:
        - {name: windows-1, mac: "52:54:00:fe:80:21"}
        - {name: windows-2, mac: "52:54:00:fe:80:22"}

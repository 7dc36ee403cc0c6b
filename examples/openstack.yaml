# The machines of an OpenStack lab: a router, an admin node and three compute nodes. Put in your own SSH key.
#
#   outside (NAT) -- router -- inside (a switch): VLAN 30 management, 40 tenant, 50 storage
#
# Only the router is reachable from the host: ssh -J lab@ROUTER_ADDRESS lab@172.27.30.10
# Every node resolves the others, as `compute-1` or `compute-1.cloud.internal`.
apiVersion: labcluster.dev/v1alpha1
kind: LabNetwork
metadata: {name: outside}
spec:
  domain: cloud.internal
  records: [{name: keystone, address: 172.27.30.10}]
---
apiVersion: labcluster.dev/v1alpha1
kind: LabNetwork
metadata: {name: inside}
spec:
  mode: Isolated
  domain: cloud.internal # the same, so outside's DNS server knows these nodes too
---
apiVersion: labcluster.dev/v1alpha1
kind: LabNode
metadata: {name: router}
spec:
  image: debian-13
  sshAuthorizedKeys: [ssh-ed25519 AAAAReplaceWithYourPublicKey you@example.com]
  interfaces:
    - {name: wan, network: outside} # DHCP
    - {name: lan, network: inside, vlans: [{id: 30, address: 172.27.30.1/24}]}
  cloudInit:
    userData: |
      #cloud-config
      packages: [nftables]
      write_files:
        - path: /etc/sysctl.d/90-router.conf
          content: |
            net.ipv4.ip_forward = 1
        - path: /etc/nftables.conf
          defer: true # until the package is installed
          content: |
            flush ruleset
            table ip nat {
              chain postrouting {
                type nat hook postrouting priority srcnat;
                oifname "wan" masquerade
              }
            }
      runcmd:
        - sysctl --load /etc/sysctl.d/90-router.conf && systemctl enable nftables && systemctl restart nftables
---
apiVersion: labcluster.dev/v1alpha1
kind: LabNode
metadata: {name: admin}
spec:
  image: debian-13
  memory: 2Gi
  extraDisks: [{name: data, size: 100Gi}] # /dev/disk/by-id/virtio-data
  sshAuthorizedKeys: [ssh-ed25519 AAAAReplaceWithYourPublicKey you@example.com]
  interfaces:
    - {name: eth0, network: inside, vlans: [{id: 30, address: 172.27.30.10/24, gateway: 172.27.30.1}]}
  dependsOn: [router] # its packages come through the router
  cloudInit:
    userData: |
      #cloud-config
      packages: [git, python3-venv]
---
apiVersion: labcluster.dev/v1alpha1
kind: LabNode
metadata: {name: compute-1}
spec:
  image: debian-13
  cpus: 2
  memory: 4Gi
  sshAuthorizedKeys: [ssh-ed25519 AAAAReplaceWithYourPublicKey you@example.com]
  interfaces:
    - {name: eth0, network: inside, vlans: [{id: 30, address: 172.27.30.11/24, gateway: 172.27.30.1}]}
    - {name: eth1, network: inside, vlans: [{id: 40, address: 172.27.40.11/24}]}
    - {name: eth2, network: inside, vlans: [{id: 50, address: 172.27.50.11/24}]}
---
apiVersion: labcluster.dev/v1alpha1
kind: LabNode
metadata: {name: compute-2}
spec:
  image: debian-13
  cpus: 2
  memory: 4Gi
  sshAuthorizedKeys: [ssh-ed25519 AAAAReplaceWithYourPublicKey you@example.com]
  interfaces:
    - {name: eth0, network: inside, vlans: [{id: 30, address: 172.27.30.12/24, gateway: 172.27.30.1}]}
    - {name: eth1, network: inside, vlans: [{id: 40, address: 172.27.40.12/24}]}
    - {name: eth2, network: inside, vlans: [{id: 50, address: 172.27.50.12/24}]}
---
apiVersion: labcluster.dev/v1alpha1
kind: LabNode
metadata: {name: compute-3}
spec:
  image: debian-13
  cpus: 2
  memory: 4Gi
  sshAuthorizedKeys: [ssh-ed25519 AAAAReplaceWithYourPublicKey you@example.com]
  interfaces:
    - {name: eth0, network: inside, vlans: [{id: 30, address: 172.27.30.13/24, gateway: 172.27.30.1}]}
    - {name: eth1, network: inside, vlans: [{id: 40, address: 172.27.40.13/24}]}
    - {name: eth2, network: inside, vlans: [{id: 50, address: 172.27.50.13/24}]}
